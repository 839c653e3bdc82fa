"""`report` on a large project in which every record is a test record, as a whole process."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from benchmarks.inputs import FPS, footage, shaky_boxes
from benchmarks.measure import PROGRAM, process, show
from stvgbert.datasets.dataset import RECORDS, Dataset, VideoFacts
from stvgbert.datasets.records import Record, write_records
from stvgbert.evaluation.metrics import score
from stvgbert.files import file_digest, write_json
from stvgbert.project.project import Project
from stvgbert.stages.evaluate import TEST_PREDICTIONS

SECONDS, WIDTH, HEIGHT = 10, 320, 180
SYSTEM = "stvgbert"


def tubes(count: int, frames: int, per_video: int, seed: int) -> Iterator[Record]:
    rng = np.random.default_rng(seed)
    for number in range(count):
        start = int(rng.integers(SECONDS * FPS - frames))
        yield Record(
            id=f"sentence-{number}",
            video=f"videos/{number // per_video}.mp4",
            sentence=f"The man in the red shirt waves for the {number}th time.",
            start_frame=start,
            end_frame=start + frames,
            boxes=shaky_boxes(rng, frames),
            split="test",
            fps=FPS,
            frame_count=SECONDS * FPS,
            width=WIDTH,
            height=HEIGHT,
        )


def make(root: Path, records: int, frames: int, per_video: int) -> None:
    """What `validate`, `split` and `evaluate` would leave. All videos are links to one file."""
    project = Project.open(root)
    video = footage(root / "video.mp4", SECONDS, HEIGHT)
    facts = VideoFacts(file_digest(video), SECONDS * FPS, WIDTH, HEIGHT, FPS)
    names = {f"videos/{number // per_video}.mp4" for number in range(records)}
    (project.data / "videos").mkdir(parents=True)
    for name in names:
        (project.data / name).symlink_to(video)
    videos = {name: replace(facts, stream_digest=name) for name in names}
    Dataset(project.data, [], videos).save(project.dataset_folder)
    truth = list(tubes(records, frames, per_video, seed=0))
    answers = list(tubes(records, frames, per_video, seed=1))
    write_records(project.dataset_folder / RECORDS, truth)
    write_records(project.predictions(SYSTEM) / TEST_PREDICTIONS, answers)
    write_json(project.metrics(SYSTEM), score(truth, answers))


def main(records: int = 100_000, frames: int = 130, per_video: int = 1) -> None:
    """`frames` is a tube's length, below 250."""
    with TemporaryDirectory() as scratch:
        process(*PROGRAM, "init", scratch)
        # In a process of its own, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(make, Path(scratch), records, frames, per_video).result()
        show(process(*PROGRAM, "report", cwd=Path(scratch)))


if __name__ == "__main__":
    typer.run(main)
