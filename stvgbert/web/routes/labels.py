"""Reading and writing the folder's labels."""

import posixpath
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import orjson
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from stvgbert.datasets.records import HOW_FRAMES_COUNT, HOW_TO_SAY_ABSENT, Record, wording
from stvgbert.errors import StvgbertError
from stvgbert.files import fingerprint
from stvgbert.project.params import DEMO_ROOT
from stvgbert.systems.grounder import Query as Asked
from stvgbert.tube import clip_boxes
from stvgbert.video.probe import Video
from stvgbert.web.label_file import Conflict, Line
from stvgbert.web.routes.common import (
    Context,
    Sentence,
    ServerContext,
    TubeRecord,
    json_response,
)

router = APIRouter()


class Label(TubeRecord):
    """A tube, a span, `absent`, or a `rejected` tube. It is stored as reviewed."""

    id: str = Field("", max_length=1000, description="One is made up if it is left out.")
    video: str
    sentence: Sentence
    revision: str | None = Field(
        None, description="Names the stored label as it was read. Give it to change that label."
    )


class Saved(BaseModel):
    label: Label | None = Field(description="As it is stored now.")
    change: str = Field(description="The key by which this change can be undone.")


@router.get("/labels", response_model=list[Label])
async def list_labels(
    context: ServerContext, video: str | None = None, sentence: str | None = None
) -> Response:
    """The labels and rejected tubes, or those of one video or sentence."""

    def is_wanted(record: Record) -> bool:
        return video in (None, posixpath.normpath(record.video)) and (
            sentence is None or wording(sentence) == wording(record.sentence)
        )

    def answer() -> Response:
        lines = (line for line in context.labels.lines() if line.is_verdict)
        return json_response([_shown(one) for one in lines if one.record and is_wanted(one.record)])

    return await context.queues.labels.run(answer)


@router.post("/labels", response_model=Saved)
async def save_label(context: ServerContext, label: Label) -> Response:
    """Add a label to the folder's annotations.jsonl, or change one."""

    def save() -> tuple[Line, str]:
        record = Record.model_construct(**{f: getattr(label, f) for f in Record.model_fields})
        return context.labels.put(_completed(record, context.video(label.video)), label.revision)

    return await _changed(context, save)


@router.delete("/labels/{id:path}", response_model=Saved)
async def remove_label(
    context: ServerContext,
    id: str,
    revision: Annotated[str, Query(description="The label's, as it was read.")],
) -> Response:
    """Remove a label."""
    return await _changed(context, lambda: (None, context.labels.remove(id, revision)))


@router.post("/changes/{change}/undo", response_model=Saved)
async def undo_change(context: ServerContext, change: str) -> Response:
    """Put a label back as it was before a change, unless it has been changed again since."""
    return await _changed(context, lambda: context.labels.undo(change))


async def _changed(context: Context, change: Callable[[], tuple[Line | None, str]]) -> Response:
    def answer() -> Response:
        root, folder = context.service.root, context.service.folder.resolve()
        if root and folder.is_relative_to(root / DEMO_ROOT):
            raise Conflict(f"{folder} is made anew by a stage. Copy it elsewhere to label it.")
        line, key = change()
        return json_response({"label": _shown(line) if line else None, "change": key})

    return await context.queues.labels.run(answer)


def _completed(label: Record, video: Video) -> Record:
    """With what follows from its video. A label that `validate` would set aside is refused."""
    where = [label.video, label.sentence, label.span, label.segment, label.rejected]
    first_box = [] if label.boxes is None else label.boxes[:1].tolist()
    label = label.replace(id=label.id.strip() or f"label-{fingerprint([where, first_box])[:8]}")
    if fault := label.answer_fault():
        raise StvgbertError(fault)
    if fault := _fault_in(label, video):
        raise StvgbertError(f"Record {label.id!r}: {fault}")
    start, end = video.times[list(label.span)].round(3).tolist() if label.span else (None, None)
    boxes = None if label.boxes is None else clip_boxes(label.boxes, video.width, video.height)
    return label.replace(
        reviewed=True,
        boxes=None if boxes is None else boxes.round(2),
        start_seconds=start,
        end_seconds=end,
        **{fact: getattr(video, fact) for fact in ("fps", "frame_count", "width", "height")},
    )


def _fault_in(label: Record, video: Video) -> str | None:
    asked = Asked(label.sentence, label.segment)
    if video.damage:
        return f"{label.video} is damaged ({video.damage}). Label a whole copy of it."
    if (fault := asked.fault(video.frame_count)) or not label.span:
        return fault
    (start, end), (first, last) = label.span, asked.bounds(video.frame_count)
    if start == end:
        return f"its span is empty. {HOW_TO_SAY_ABSENT}"
    if start < first or end > last:
        return f"frames [{start}, {end}) are not within [{first}, {last}). {HOW_FRAMES_COUNT}"
    if label.boxes is not None:
        inside = clip_boxes(label.boxes, video.width, video.height).round(2)
        has_area = np.isfinite(label.boxes).all() and (inside[:, 2:] > inside[:, :2]).all()
        if not has_area or inside.max() <= 1:
            return "a box covers none of the picture. Give x1, y1, x2, y2 in the video's pixels."
    return None


def _shown(line: Line) -> dict[str, Any]:
    assert line.record
    return dict(orjson.loads(line.record.to_json()), revision=line.revision)
