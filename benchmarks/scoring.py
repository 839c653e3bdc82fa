"""`stvgbert score` against another scorer that takes the same two files, as whole processes."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from benchmarks.measure import PROGRAM, process, show
from stvgbert.datasets.records import Record, write_records


def random_record(number: int, frames: int, rng: np.random.Generator) -> Record:
    start, length = int(rng.integers(frames // 2)), int(rng.integers(frames // 2, frames * 3 // 2))
    corner = rng.uniform(0, 60, (length, 2))
    return Record(
        id=str(number),
        video=f"videos/{number}.mp4",
        sentence="The man in the red shirt waves.",
        start_frame=start,
        end_frame=start + length,
        boxes=np.hstack([corner, corner + rng.uniform(80, 200, 2)]).round(1),
    )


def main(scorer: Path, sentences: int = 10_000, frames: int = 130) -> None:
    """`frames` is a tube's mean length."""
    rng = np.random.default_rng(0)
    with TemporaryDirectory() as scratch:
        files = [Path(scratch, name) for name in ("truth.jsonl", "predicted.jsonl")]
        for path in files:
            write_records(path, (random_record(n, frames, rng) for n in range(sentences)))
        ours, theirs = process(*PROGRAM, "score", *files), process(sys.executable, scorer, *files)
    show(
        {"ours": ours, "theirs": theirs, "speed_up": round(theirs["seconds"] / ours["seconds"], 2)}
    )


if __name__ == "__main__":
    typer.run(main)
