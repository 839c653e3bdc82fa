"""Label Studio's annotations and predictions as records."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from stvgbert.datasets.formats.context import Context, malformed
from stvgbert.datasets.formats.keyframes import Stretch, check_length, check_lengths
from stvgbert.datasets.formats.label_studio.clock import Clock
from stvgbert.datasets.formats.label_studio.frame_rate import DEFAULT_RATE, recover_rate
from stvgbert.datasets.formats.label_studio.tasks import (
    LOCAL_FILES,
    SIDES,
    Attempt,
    Data,
    Region,
    Task,
    Track,
)
from stvgbert.datasets.formats.review import Offer, ReturnedTrack, read_offer
from stvgbert.datasets.formats.tracks import ABSENT, corners, unpack, upright
from stvgbert.datasets.formats.videos import is_video
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError

UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def read(source: Path, context: Context) -> Iterator[Record]:
    tracks = list(_tracks(source, context))
    check_lengths([stretch for track in tracks for stretch in track.stretches], source)
    for track in tracks:
        yield from track.records(context)


def _tracks(source: Path, context: Context) -> Iterator[ReturnedTrack]:
    """One for each region, and for each task that has none."""
    content = context.read_json(source)
    for number, entry in enumerate(content if isinstance(content, list) else [content], 1):
        where = f"{source}, task {number}"
        if not isinstance(entry, dict) or not entry.keys() & {"result", *Task.model_fields}:
            raise StvgbertError(
                f"{where} is not a Label Studio task. Export as JSON, not JSON-MIN."
            )
        task = Task.parse({"predictions": [entry]} if "result" in entry else entry, where)
        results = _results(task, f"task {number}", context)
        tracks = [result for result in results if result.get("type") == "videorectangle"]
        ticks = sum(result.get("value") == {"choices": [ABSENT]} for result in results)
        submitted = any(not attempt.was_cancelled for attempt in task.annotations)
        if len(tracks) + ticks < len(results):
            what = "Tasks with results that are not video rectangles, and were left out"
            context.note(what, f"task {number}")
            # Whoever marked the target in another way did not say that it is absent.
            submitted &= bool(tracks or ticks)
        regions = [Region.parse(one, f"{where}, region {n}") for n, one in enumerate(tracks, 1)]
        stated = {"video": _video_name(task.data), "sentence": task.data.sentence}
        for position, region in enumerate(regions or [None], 1):
            size = region and {"width": region.original_width, "height": region.original_height}
            name = f"{entry.get('id', number)}-{position}"
            record = unpack(task.data.record, name, where, **stated, **(size or {}))
            found = _stretches(region.value, record, task.data, where, context) if region else []
            offer = read_offer(task.data.record, where)
            if not offer and task.predictions and not record.absent:
                offer = Offer(prediction=True)
            # A config may lack the checkbox, so a missing tick says nothing.
            absent = True if ticks else None
            yield ReturnedTrack(context.videos.described(record), found, offer, submitted, absent)
            if ticks and not record.absent:
                break  # The tick is about the sentence, so all its regions make one record.


def _results(task: Task, name: str, context: Context) -> list[dict[str, Any]]:
    """Those of the latest annotation, or of the last prediction if nobody has looked."""
    attempts = [attempt for attempt in task.annotations if not attempt.was_cancelled]
    if len(attempts) > 1:
        context.note("Tasks with several annotations, of which the latest was taken", name)
    if not task.annotations:
        attempts = [attempt for attempt in task.predictions if isinstance(attempt, Attempt)]
        if task.predictions and not attempts:
            context.note(
                "Tasks that nobody submitted, whose boxes the export lacks since it gives "
                "predictions as ids; submit them and export again",
                name,
            )
    return sorted(attempts, key=lambda a: a.updated_at or "")[-1].result if attempts else []


def _video_name(data: Data) -> str:
    # The labelling config chooses the key, so any value that names a video will do.
    others = (v for v in (data.model_extra or {}).values() if isinstance(v, str) and is_video(v))
    name = address = data.video or next(others, "")
    if LOCAL_FILES in address:
        name = unquote(address.partition(LOCAL_FILES)[2])
    elif "/upload/" in address or "://" in address:
        name = re.split(r"[/\\]", unquote(address.partition("?")[0]))[-1]
        name = UPLOAD_PREFIX.sub("", name) if "/upload/" in address else name
    return name.replace("\\", "/")  # A server on Windows writes its own separator.


def _stretches(
    track: Track, record: Record, data: Data, where: str, context: Context
) -> list[Stretch]:
    keys = sorted(track.sequence, key=lambda key: key.frame)
    if not keys:
        return []
    video = context.videos.probe(record.video)
    width, height = (video.width, video.height) if video else (record.width, record.height)
    rate = recover_rate(track, data.fps, video.fps if video else record.fps, where)
    # Without the video, frames can only be taken one for one. The default rate is no sign of that.
    one_for_one = (
        math.isclose(rate, record.fps, rel_tol=1e-5) if record.fps else rate != DEFAULT_RATE
    )
    if not (width and height and (video or (one_for_one and not data.renumbered))):
        raise StvgbertError(
            f"{where}: the size and frame rate of its video {record.video or '(unnamed)'} are "
            "needed. Give --videos the video, or a folder that holds it."
        )
    clock = Clock.of(video, rate)
    if clock.is_past_the_end(keys[-1].frame):
        raise malformed(where, f"frame {keys[-1].frame} is past the end of {record.video}")
    percent = np.array([[getattr(key, side) for side in SIDES] for key in keys])
    boxes = corners(percent * [width, height, width, height] / 100)
    boxes = upright(boxes, [key.rotation for key in keys], boxes[:, :2])
    stretches, first = [], 0
    for last, key in enumerate(keys):
        if key.enabled and key is not keys[-1]:
            continue
        shown_until = max(key.frame, track.frames_count or 0) if key.enabled else key.frame
        native = clock.native([k.frame for k in keys[first : last + 1]])
        frames, kept = np.unique(native, return_index=True)
        span = check_length((int(frames[0]), clock.native_end(shown_until)), where)
        timeline = clock.numbers if clock.shows_every_frame else None
        stretches.append(Stretch(frames, boxes[first + kept], span, timeline))
        first = last + 1
    return stretches
