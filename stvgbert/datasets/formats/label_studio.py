"""Label Studio's JSON tasks, with one sentence in each."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import orjson
from pydantic import Field

from stvgbert.datasets.formats.context import Context, Coordinate, Count, Entry, Rate, malformed
from stvgbert.datasets.formats.exporting import require_facts, tube_of
from stvgbert.datasets.formats.label_studio_clock import Clock, rate_for, recover_rate
from stvgbert.datasets.formats.tracks import (
    LABEL,
    corners,
    luggage,
    records_of,
    sizes,
    stretch,
    unpack,
    upright,
)
from stvgbert.datasets.formats.videos import FACTS, is_video
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic
from stvgbert.tube import Tube

LOCAL_FILES = "/data/local-files/?d="
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
SIDES = ("x", "y", "width", "height")


class Keyframe(Entry):
    frame: Count
    enabled: bool = True
    time: float | None = Field(default=None, ge=0, le=1e8)
    x: Coordinate
    y: Coordinate
    width: Coordinate
    height: Coordinate
    rotation: Coordinate = 0


class Track(Entry):
    sequence: list[Keyframe]
    frames_count: Count | None = Field(default=None, alias="framesCount")


class Region(Entry):
    value: Track
    original_width: Count | None = None
    original_height: Count | None = None


class Attempt(Entry):
    """An annotation or a prediction."""

    result: list[dict[str, Any]]
    was_cancelled: bool = False
    updated_at: str | None = None


class Data(Entry, extra="allow"):
    video: str = ""
    sentence: str | None = None
    fps: Rate | None = None
    record: Any = Field(default_factory=dict)


class Task(Entry):
    data: Data = Field(default_factory=Data)
    annotations: list[Attempt] = Field(default_factory=list)
    predictions: list[Attempt | int] = Field(default_factory=list)
    """Exports may give only their ids."""


def read(source: Path, context: Context) -> Iterator[Record]:
    content = context.read_json(source)
    for number, entry in enumerate(content if isinstance(content, list) else [content], 1):
        where = f"{source}, task {number}"
        if not isinstance(entry, dict) or not entry.keys() & {"result", *Task.model_fields}:
            raise StvgbertError(
                f"{where} is not a Label Studio task. Export as JSON, not JSON-MIN."
            )
        task = Task.parse({"predictions": [entry]} if "result" in entry else entry, where)
        regions = _regions(task, f"task {number}", where, context)
        for position, region in enumerate(regions or [None], 1):
            size = region and {"width": region.original_width, "height": region.original_height}
            stated = {
                "video": _video_name(task.data),
                "sentence": task.data.sentence,
                **(size or {}),
            }
            name = f"{entry.get('id', number)}-{position}"
            record = unpack(task.data.record, name, where, **stated)
            tubes = _stretches(region.value, record, task.data, where, context) if region else []
            yield from records_of(record, tubes, context)


def _regions(task: Task, name: str, where: str, context: Context) -> list[Region]:
    """The tracks of the latest annotation, or of the last prediction if nobody has looked."""
    attempts = [attempt for attempt in task.annotations if not attempt.was_cancelled]
    if len(attempts) > 1:
        context.note("Tasks with several annotations, of which the latest was taken", name)
    if not task.annotations:
        attempts = [attempt for attempt in task.predictions if isinstance(attempt, Attempt)]
        if attempts:
            context.note("Tasks with no annotation, whose prediction was taken uncorrected", name)
    results = sorted(attempts, key=lambda a: a.updated_at or "")[-1].result if attempts else []
    tracks = [result for result in results if result.get("type") == "videorectangle"]
    if len(tracks) < len(results):
        context.note("Tasks with results that are not video rectangles, and were left out", name)
    return [Region.parse(track, f"{where}, region {n}") for n, track in enumerate(tracks, 1)]


def _video_name(data: Data) -> str:
    # The labelling config chooses the key, so any value that names a video will do.
    others = (v for v in (data.model_extra or {}).values() if isinstance(v, str) and is_video(v))
    address = data.video or next(others, "")
    if LOCAL_FILES in address:
        return unquote(address.partition(LOCAL_FILES)[2])
    if "/upload/" in address or "://" in address:
        name = unquote(address.partition("?")[0].rpartition("/")[2])
        return UPLOAD_PREFIX.sub("", name) if "/upload/" in address else name
    return address


def _stretches(
    track: Track, record: Record, data: Data, where: str, context: Context
) -> list[Tube]:
    keys = sorted(track.sequence, key=lambda key: key.frame)
    if not keys:
        return []
    video = context.videos.probe(record.video)
    width, height = (video.width, video.height) if video else (record.width, record.height)
    rate = recover_rate([(key.frame, key.time) for key in keys], data.fps, record.fps, where)
    clock = Clock(rate, video)
    if not (width and height and clock.is_known(record.fps)):
        raise StvgbertError(
            f"{where}: the size and frame rate of its video {record.video or '(unnamed)'} are "
            "needed. Give --videos the video, or a folder that holds it."
        )
    if clock.is_past_the_end(keys[-1].frame):
        raise malformed(where, f"frame {keys[-1].frame} is past the end of {record.video}")
    percent = np.array([[getattr(key, side) for side in SIDES] for key in keys])
    boxes = corners(percent * [width, height, width, height] / 100)
    boxes = upright(boxes, [key.rotation for key in keys], boxes[:, :2])
    tubes, first = [], 0
    for last, key in enumerate(keys):
        if key.enabled and key is not keys[-1]:
            continue
        shown_until = max(key.frame, track.frames_count or 0) if key.enabled else key.frame
        native = clock.native([k.frame for k in keys[first : last + 1]])
        frames, kept = np.unique(native, return_index=True)
        span = int(frames[0]), clock.native_end(shown_until)
        tubes.append(stretch(frames, boxes[first + kept], span, where))
        first = last + 1
    return tubes


def write(records: Iterable[Record], out: Path, context: Context) -> None:
    """Tubes become predictions, which Label Studio offers for correction."""
    tasks = [_task(record, context) for record in records]
    with atomic(out) as scratch:
        scratch.write_bytes(orjson.dumps(tasks))


def _task(record: Record, context: Context) -> dict[str, Any]:
    record = context.videos.described(record)
    facts = require_facts(record, [fact for fact in FACTS if fact != "frame_count"], context)
    video, tube = context.videos.probe(record.video), tube_of(record)
    rate = rate_for(video) if video else facts["fps"]
    address = LOCAL_FILES + quote(context.videos.path_from(context.videos.folder, record.video))
    data = {"video": address, "sentence": record.sentence, "fps": rate}
    data["record"] = luggage(record, context)
    if tube is None:
        return {"data": data}
    if video and tube.end_frame > video.frame_count:
        raise malformed(f"Record {record.id!r}", f"its span runs past the end of {record.video}")
    frame_count = video.frame_count if video else max(record.frame_count or 0, tube.end_frame)
    *frames, after = Clock(rate, video).shown([*range(*tube.span), frame_count]).tolist()
    percent = sizes(tube.boxes) * 100 / ([facts["width"], facts["height"]] * 2)
    sequence = [
        {"frame": frame, "time": frame / rate, "enabled": frame != frames[-1], "rotation": 0}
        | dict(zip(SIDES, box, strict=True))
        for frame, box in zip(frames, percent.tolist(), strict=True)
    ]
    length = {"framesCount": after - 1, "duration": (after - 1) / rate}
    value = {"sequence": sequence, "labels": [LABEL], **length}
    region = {"type": "videorectangle", "from_name": "box", "to_name": "video", "value": value}
    score = {} if record.score is None else {"score": record.score}
    return {
        "data": data,
        "predictions": [{"model_version": "stvgbert", "result": [region], **score}],
    }
