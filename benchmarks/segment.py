"""`render` of a short segment, and of one ten times as long, in a short and in a long video."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from benchmarks.inputs import FPS, footage, repeated, shaky_boxes
from benchmarks.measure import PROGRAM, process, show
from stvgbert.datasets.records import ANNOTATIONS, Record, write_records

LAP_SECONDS = 10


def main(height: int = 360) -> None:
    """Each segment starts in the middle of its video."""
    rng, result = np.random.default_rng(0), {}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        lap = footage(folder / "lap.mp4", LAP_SECONDS, height)
        for minutes in (2, 60):
            video = repeated(lap, folder / f"{minutes}.mp4", 60 * minutes // LAP_SECONDS)
            for seconds in (4, 40):
                start, frames = 30 * minutes * FPS, seconds * FPS
                record = Record(
                    id=f"{seconds}-of-{minutes}",
                    video=video.name,
                    sentence="The man in the red shirt waves.",
                    start_frame=start,
                    end_frame=start + frames,
                    segment=(start, start + frames),
                    boxes=shaky_boxes(rng, frames),
                )
                write_records(folder / ANNOTATIONS, [record])
                measured = process(*PROGRAM, "render", folder, "--out", folder / "drawn")
                result[f"{seconds} s of {minutes} minutes"] = measured
    show(result)


if __name__ == "__main__":
    typer.run(main)
