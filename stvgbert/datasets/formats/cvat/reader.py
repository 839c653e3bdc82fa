"""CVAT's task, job and project exports as records."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from stvgbert.datasets.formats.context import Context, malformed
from stvgbert.datasets.formats.cvat.document import (
    PLACEHOLDER,
    SUFFIXES,
    Task,
    read_document,
    tracks_by_task,
)
from stvgbert.datasets.formats.cvat.track import Box, Track
from stvgbert.datasets.formats.keyframes import Stretch, check_length, check_lengths
from stvgbert.datasets.formats.review import ReturnedTrack, read_offer
from stvgbert.datasets.formats.tracks import ABSENT, of_their_video, unpack, upright
from stvgbert.datasets.formats.videos import files_beneath
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError

CHECKBOXES = (ABSENT, "rejected", "reviewed")
CVATS_OWN_NAMES = re.compile(r"annotations( ?\(\d+\))?$|job_\d+", re.IGNORECASE)
"""The start of a file name that CVAT chose, which says nothing about the video."""


def read(source: Path, context: Context) -> Iterator[Record]:
    files = [source]
    if source.is_dir():
        files = [path for path in files_beneath(source) if path.suffix.lower() in SUFFIXES]
    folders_per_stem = Counter(stem for stem, _ in {(path.stem, path.parent) for path in files})
    for path in files:
        name_is_its_own = folders_per_stem[path.stem] == 1 and not CVATS_OWN_NAMES.match(path.stem)
        tracks = list(_tracks(path, path.stem if name_is_its_own else None, context))
        check_lengths([stretch for track in tracks for stretch in track.stretches], path)
        for track in tracks:
            yield from track.records(context)


def _tracks(path: Path, own_name: str | None, context: Context) -> Iterator[ReturnedTrack]:
    root, all_tracks = read_document(path, context)
    lists_every_frame = any(track.has_interpolated_boxes for track in all_tracks)
    made_by_cvat = root.find("meta/dumped") is not None
    for task, tracks in tracks_by_task(root, all_tracks, path):
        all_carried = list(map(_carried_fields, tracks))
        for_added = of_their_video(all_carried)
        for track, carried in zip(tracks, all_carried, strict=True):
            name, where = track.id, track.where
            if not (boxes := _boxes(track, task)):
                context.note("Tracks left out, since they are not boxes", f"{path.name} {name}")
                continue
            video = for_added.get("video") or task.video or own_name or _by_folder(path, context)
            stated = {"video": video, "width": task.width, "height": task.height}
            stated["sentence"] = track.attribute("sentence")
            record = unpack(for_added if carried == {} else carried, name, where, **stated)
            gaps = np.diff([box.frame for box in boxes])
            step = task.step or int(min(gaps, default=1))
            # CVAT's own exports list every frame, even where all of them are keyframes.
            complete = lists_every_frame or (made_by_cvat and 2 * (gaps == step).sum() > len(gaps))
            stretches = _stretches(boxes, step if complete else None, where)
            absent, rejected, reviewed = map(track.checkbox, CHECKBOXES)
            offer = read_offer(carried, where)
            # CVAT calls a model's track `auto`, and changes that as soon as a person edits it.
            untouched = not (offer or absent or reviewed) and track.source == "auto"
            reviewed = False if untouched else reviewed or None
            yield ReturnedTrack(record, stretches, offer, reviewed, absent, bool(rejected))


def _by_folder(path: Path, context: Context) -> str:
    """A job export names no video, so its folder has to."""
    name = path.resolve().parent.name
    if not context.videos.find(name):
        raise StvgbertError(
            f"{path} does not name its video, and no video is named {name!r}, like its folder. "
            "Name the file or its folder after the video, and give --videos."
        )
    return name


def _carried_fields(track: Track) -> Any:
    try:
        return orjson.loads(track.attribute("record") or "{}")
    except orjson.JSONDecodeError:
        return None


def _boxes(track: Track, task: Task) -> list[Box]:
    """In order, on the video's own frames."""
    boxes: dict[int, Box] = {}
    for box in track.boxes():
        if box.frame < task.offset:
            raise StvgbertError(
                f"{track.where}: frame {box.frame} lies before its task, which starts at "
                f"{task.offset} in this project. Export each task, into one folder."
            )
        first = boxes.setdefault(box.frame, box)
        # CVAT sometimes writes a box twice, which matters only if the two show different things.
        if first != box and not (first.outside and box.outside):
            raise malformed(track.where, f"frame {box.frame} has two boxes")
    return [boxes[frame]._replace(frame=frame - task.offset) for frame in sorted(boxes)]


def _stretches(keys: list[Box], step: int | None, where: str) -> list[Stretch]:
    """`step` is given if every `step`th frame is listed, so that a missing one was deleted."""
    frames = np.array([key.frame for key in keys])
    boxes = np.array([(key.xtl, key.ytl, key.xbr, key.ybr) for key in keys])
    is_placeholder = (boxes == PLACEHOLDER).all(axis=1)
    boxes = upright(boxes, [key.rotation for key in keys], (boxes[:, :2] + boxes[:, 2:]) / 2)
    stretches, first = [], 0
    for last, (key, following) in enumerate(zip(keys, [*keys[1:], None], strict=True)):
        if following and step and following.frame - key.frame > step:
            following = None
        if not key.outside and following and not following.outside:
            continue
        if not key.outside and not is_placeholder[first : last + 1].all():
            # The box moves on towards the outside one, which is itself not visible.
            near = slice(first, last + 2 if following else last + 1)
            span = keys[first].frame, following.frame if following else key.frame + 1
            stretches.append(Stretch(frames[near], boxes[near], check_length(span, where)))
        first = last + 1
    return stretches
