"""Proving that a dataset's videos decode, and remembering it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import av

from stvgbert.datasets.dataset import VideoFacts
from stvgbert.errors import StvgbertError
from stvgbert.files import file_digest, file_stamp, read_json, write_json
from stvgbert.parallel import on_all_cores
from stvgbert.store import VideoStore
from stvgbert.video.bitstream import stream_digest
from stvgbert.video.probe import VideoError, probe_by_decoding

FORMAT_VERSION = 3
MISSING = (
    "there is no such file. Put the video there, or correct `video`: a path from the dataset's "
    "folder, with / between folders."
)
UNREADABLE = "the file cannot be read. Check its permissions and its disk."


def inspect_videos(
    root: Path, names: Iterable[str], cache: Path | None
) -> tuple[dict[str, VideoFacts], dict[str, str]]:
    """By name: the facts of each sound video, and the fault and remedy of each other one.

    A file is hashed once while it is unchanged, and a content is decoded once under any name.
    """
    stamps = {name: _stamp(root / name) for name in sorted(names)}
    by_stamp = {stamp: root / name for name, stamp in stamps.items() if stamp}
    digests = _each_once(_digest, by_stamp, cache and cache / "digests", "Hashing videos")
    by_digest = {digest: by_stamp[stamp] for stamp, digest in digests.items() if digest}
    findings = _each_once(_decode, by_digest, cache and cache / "facts", "Checking videos")
    sound, faults = {}, {}
    for name, stamp in stamps.items():
        finding = findings.get(digests[stamp], UNREADABLE) if stamp else MISSING
        if isinstance(finding, str):
            faults[name] = finding
        else:
            sound[name] = VideoFacts(**finding)
    return sound, faults


def _each_once(
    job: Callable[[str, Path], Any], paths: dict[str, Path], folder: Path | None, label: str
) -> dict[str, Any]:
    """`job` of each key and path. Results are stored as they come, so a killed run keeps them."""
    store = folder and VideoStore(folder, ".json", FORMAT_VERSION, av.__version__)
    results = {}
    for key in paths:
        if store and key in store:
            with suppress(StvgbertError):  # A damaged entry is made again.
                results[key] = read_json(store.path(key))

    def run(key: str) -> None:
        results[key] = job(key, paths[key])
        if store and results[key] is not None:
            write_json(store.path(key), results[key])

    on_all_cores(run, [key for key in paths if key not in results], label)
    return {key: results[key] for key in paths}


def _stamp(path: Path) -> str | None:
    try:
        return file_stamp(path) if path.is_file() else None
    except OSError:
        return None


def _digest(_stamp: str, path: Path) -> str | None:
    try:
        return file_digest(path)
    except OSError:
        return None


def _decode(digest: str, path: Path) -> dict[str, Any] | str:
    try:
        video = probe_by_decoding(path)
        pictures = stream_digest(path)
    except VideoError as error:
        return "the file " + str(error).removeprefix(str(path)).lstrip(": ")
    return asdict(
        VideoFacts(digest, video.frame_count, video.width, video.height, video.fps, pictures)
    )
