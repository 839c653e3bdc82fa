"""Writing the demo dataset: H.264 files and their tube records."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from stvgbert.datasets.demo.backdrop import draw_backdrop
from stvgbert.datasets.demo.figure import Figure
from stvgbert.datasets.demo.sentences import describe
from stvgbert.datasets.demo.settings import HEIGHT, SOURCE, WIDTH, DemoSettings
from stvgbert.datasets.demo.story import Story, invent_story
from stvgbert.datasets.records import ANNOTATIONS, Record, Split, write_records
from stvgbert.parallel import on_all_cores
from stvgbert.tube import Image, clip_boxes
from stvgbert.video.encode import write_video

# By a video's number, so that a larger demo keeps a smaller one's splits.
SPLITS: list[Split] = ["train", "val", "test", *["train"] * 7]  # type: ignore[list-item]


def generate(folder: Path, settings: DemoSettings) -> list[Record]:
    make = partial(_make_video, folder, settings.seed)
    made = on_all_cores(make, range(settings.videos), "Drawing videos")
    records = [record for of_video in made for record in of_video]
    write_records(folder / ANNOTATIONS, records)
    return records


def _make_video(folder: Path, seed: int, number: int) -> list[Record]:
    rng = np.random.default_rng([seed, number])
    story = invent_story(rng)
    name = f"demo-{number:04d}"
    seconds = np.arange(story.scenes[-1][1]) / float(story.fps)
    figures = [person.figures(seconds + index) for index, person in enumerate(story.people)]
    boxes = np.array([[one.boxes[at] for at, one in enumerate(of_person)] for of_person in figures])
    pictures = _film(rng, story, figures)
    write_video(folder / "videos" / f"{name}.mp4", pictures, story.fps, threads=1)
    records: list[Record] = []
    for person, track in zip(story.people, clip_boxes(boxes, WIDTH, HEIGHT).round(1), strict=True):
        others = [other for other in story.people if other is not person]
        for act in person.acts:
            record = Record(
                id=f"{name}-{len(records)}",
                video=f"videos/{name}.mp4",
                sentence=describe(rng, person, act, others),
                start_frame=act.span[0],
                end_frame=act.span[1],
                boxes=track[slice(*act.span)],
                split=SPLITS[number % len(SPLITS)],
                source=SOURCE,
            )
            records.append(record)
    return records


def _film(rng: np.random.Generator, story: Story, figures: list[list[Figure]]) -> Iterator[Image]:
    """Yield each frame. `figures` is by person, and then by frame."""
    depths = np.transpose([person.feet[:, 1] for person in story.people])
    far_to_near = depths.argsort(axis=1, kind="stable").tolist()
    for scene in story.scenes:
        backdrop = draw_backdrop(rng)
        for frame in range(*scene):
            canvas = backdrop.copy()
            for index in far_to_near[frame]:
                figures[index][frame].draw(canvas, frame)
            yield canvas
