"""A search's time over HTTP, alone and while the server indexes a long video.

FOOTAGE is a folder of videos. INDEX is any folder: the footage is analysed into it, once.
"""

import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import typer

from benchmarks.inputs import footage as generated
from benchmarks.inputs import repeated
from benchmarks.measure import PROGRAM, seconds, show
from stvgbert.registry.library import Library

COLOURS = ["red", "blue", "white", "black", "green", "yellow", "gray", "orange"]
DEEDS = {
    "man": "runs,falls down,throws a ball,walks to the left,waves,sits down,claps,opens a door",
    "woman": "jumps,stands up,kicks a ball,runs to the right,dances,kneels,points,lifts a bag",
    "child": "climbs,lies down,holds a bat,turns around,eats,bows,reads,rides a bicycle",
}
"""Nothing comes twice, since the server remembers the embedding of each part of a sentence."""
TOP = 24
"""As many as the page asks for."""


def main(footage: Path, index: Path) -> None:
    Library(footage, "zero-shot", index).update()
    with TemporaryDirectory() as name:
        (folder := Path(name, "served")).mkdir()
        (folder / "footage").symlink_to(footage.resolve())
        shutil.copytree(index, folder / ".stvgbert")
        long_video = repeated(generated(Path(name, "short.mp4"), 2), Path(name, "long.mp4"), 300)
        command = [*PROGRAM, "serve", "--port=0", "--follow-links"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            assert server.stdout
            try:
                url = f"{server.stdout.readline().strip()}api"
                with httpx.Client(base_url=url, timeout=None, trust_env=False) as client:
                    show(_measure(client, long_video, folder))
            finally:
                server.terminate()


def _measure(client: httpx.Client, new_video: Path, folder: Path) -> dict[str, Any]:
    def index() -> dict[str, Any]:
        return dict(client.get("health").json()["index"])

    def search(sentence: str) -> bytes:
        asked: dict[str, Any] = {"sentence": sentence, "top": TOP, "min_score": 0}
        return client.get("search", params=asked).raise_for_status().content

    def timed(who: str) -> dict[str, float]:
        times = [seconds(partial(search, sentence)) for sentence in _sentences(who)]
        return {"median_seconds": round(median(times), 3), "worst_seconds": max(times)}

    while index()["state"] != "current":
        time.sleep(0.2)
    search("a person in pink crawls")
    result: dict[str, Any] = {"videos": index()["ready"], "alone": timed("man")}
    new_video.rename(folder / new_video.name)
    while not index()["activity"].startswith("Tracking"):
        time.sleep(0.2)
    result |= {"while_indexing": timed("woman"), "indexing_had_reached": index()["activity"]}
    sentences = _sentences("child")
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(search, sentences))
    return result | {"eight_clients_agree_with_one": together == list(map(search, sentences))}


def _sentences(who: str) -> list[str]:
    pairs = zip(COLOURS, DEEDS[who].split(","), strict=True)
    return [f"the {who} in {colour} {deed}" for colour, deed in pairs]


if __name__ == "__main__":
    typer.run(main)
