"""Records as Label Studio tasks."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import orjson

from stvgbert.console import say
from stvgbert.datasets.formats.context import Context, malformed
from stvgbert.datasets.formats.exporting import require_facts, tube_of
from stvgbert.datasets.formats.keyframes import needed_keyframes
from stvgbert.datasets.formats.label_studio.clock import Clock
from stvgbert.datasets.formats.label_studio.tasks import LOCAL_FILES, SIDES
from stvgbert.datasets.formats.review import offer_field
from stvgbert.datasets.formats.tracks import ABSENT, LABEL, carried_fields, sizes
from stvgbert.datasets.records import Record
from stvgbert.files import atomic
from stvgbert.tube import Tube


def write(records: Iterable[Record], out: Path, context: Context) -> None:
    """Tubes become predictions, which Label Studio offers for correction."""
    records, folder = list(records), context.videos.folder
    names = [context.videos.path_from(folder, record.video) for record in records]
    paths = [Path(os.path.normpath(folder / name)) for name in names]
    # Label Studio serves only files in a storage, which must lie strictly below the document root.
    storage = Path(os.path.commonpath([folder, *paths]))
    # Tasks are written one by one, since they take many times the memory of their records.
    with atomic(out) as scratch, scratch.open("wb") as file:
        file.write(b"[")
        for position, (record, path) in enumerate(zip(records, paths, strict=True)):
            task = _task(record, context)
            task["data"]["video"] = LOCAL_FILES + quote(path.relative_to(storage.parent).as_posix())
            file.writelines([b"," if position else b"", orjson.dumps(task)])
        file.write(b"]")
    say(f"In Label Studio, the document root is {storage.parent} and the storage is {storage}.")


def _task(record: Record, context: Context) -> dict[str, Any]:
    record = context.videos.described(record)
    facts = require_facts(record, ["fps", "width", "height"], context)
    video, tube = context.videos.probe(record.video), tube_of(record)
    clock = Clock.showing_every_frame(video) if video else Clock(facts["fps"])
    data = {"sentence": record.sentence, "fps": clock.rate}
    data["record"] = carried_fields(record, context) | offer_field(
        record, tube, with_keyframes=True
    )
    if video and (clock.numbers != np.arange(video.frame_count) + 1).any():
        data["renumbered"] = True
    if tube:
        if video and tube.end_frame > video.frame_count:
            fault = f"its span runs past the end of {record.video}"
            raise malformed(f"Record {record.id!r}", fault)
        value = _track(tube, record, clock)
        result = {"type": "videorectangle", "from_name": "box", "value": value}
    elif record.absent:
        result = {"type": "choices", "from_name": "presence", "value": {"choices": [ABSENT]}}
    else:
        return {"data": data}
    score = {} if record.score is None else {"score": record.score}
    results = [result | {"to_name": "video"}]
    return {
        "data": data,
        "predictions": [{"model_version": "stvgbert", "result": results, **score}],
    }


def _track(tube: Tube, record: Record, clock: Clock) -> dict[str, Any]:
    frames = np.arange(*tube.span)
    numbers = clock.numbers[frames] if clock.has_video else frames + 1
    keys = needed_keyframes(numbers, tube.boxes)
    percent = sizes(tube.boxes[keys]) * 100 / np.array([record.width, record.height] * 2)
    sequence = [
        {"frame": number, "time": number / clock.rate, "enabled": True, "rotation": 0}
        | dict(zip(SIDES, box, strict=True))
        for number, box in zip(numbers[keys].tolist(), percent.tolist(), strict=True)
    ]
    sequence[-1]["enabled"] = False
    count = clock.last_number if clock.has_video else max(record.frame_count or 0, tube.end_frame)
    length = {"framesCount": count, "duration": count / clock.rate}
    return {"sequence": sequence, "labels": [LABEL], **length}
