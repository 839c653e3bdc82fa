"""`convert` to each format and back, as whole processes."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

from benchmarks.inputs import FPS, shaky_boxes
from benchmarks.measure import PROGRAM, process, show
from stvgbert.datasets.records import Record, write_records

OUTPUTS = {
    "cvat": "cvat",
    "label-studio": "tasks.json",
    "mot": "mot",
    "vidstg": "vidstg",
    "hcstvg": "submission.json",
}


def records(tubes: int, frames: int, per_video: int) -> Iterator[Record]:
    rng = np.random.default_rng(0)
    for number in range(tubes):
        yield Record(
            id=str(number),
            video=f"videos/{number // per_video}.mp4",
            sentence="The man in the red shirt waves.",
            start_frame=0,
            end_frame=frames,
            boxes=shaky_boxes(rng, frames),
            fps=FPS,
            frame_count=frames,
            width=320,
            height=180,
        )


def main(
    formats: Annotated[list[str] | None, typer.Argument()] = None,
    tubes: int = 10,
    frames: int = 100_000,
    per_video: int = 10,
) -> None:
    """An HC-STVG submission holds one tube for each video, whatever `per_video` says."""
    result = {}
    for name in formats or OUTPUTS:
        with TemporaryDirectory() as scratch:
            ours, theirs, back = (Path(scratch, n) for n in ("a.jsonl", OUTPUTS[name], "b.jsonl"))
            write_records(ours, records(tubes, frames, 1 if name == "hcstvg" else per_video))
            convert = *PROGRAM, "convert"
            result[name] = {
                "to": process(*convert, ours, "--from", "tubes", "--to", name, "--out", theirs),
                "from": process(*convert, theirs, "--from", name, "--to", "tubes", "--out", back),
            }
    show(result)


if __name__ == "__main__":
    typer.run(main)
