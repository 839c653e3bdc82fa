"""Writing the demo dataset: H.264 files and their tube records."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from stvgbert.datasets.demo.backdrop import draw_backdrop
from stvgbert.datasets.demo.figure import draw_person, pose_of
from stvgbert.datasets.demo.sentences import describe
from stvgbert.datasets.demo.settings import HEIGHT, SOURCE, WIDTH, DemoSettings
from stvgbert.datasets.demo.story import Story, invent_story
from stvgbert.datasets.records import ANNOTATIONS, Record, Split, write_records
from stvgbert.parallel import on_all_cores
from stvgbert.tube import Boxes, Image, clip_boxes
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
    boxes = np.zeros((len(story.people), story.scenes[-1][1], 4))
    write_video(folder / "videos" / f"{name}.mp4", _film(rng, story, boxes), story.fps, threads=1)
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


def _film(rng: np.random.Generator, story: Story, boxes: Boxes) -> Iterator[Image]:
    """Yield each frame, filling in `boxes` (people, frames, 4) on the way."""
    for scene in story.scenes:
        backdrop = draw_backdrop(rng)
        for frame in range(*scene):
            canvas = backdrop.copy()
            far_to_near = sorted(enumerate(story.people), key=lambda item: item[1].feet[frame, 1])
            for index, person in far_to_near:
                pose = pose_of(person.action_at(frame), frame / float(story.fps) + index)
                x, y = person.feet[frame].tolist()
                boxes[index, frame] = draw_person(canvas, person.look, (x, y), pose)
            yield canvas
