"""Tracks as labelling tools hold them, and the records they become."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from stvgbert.datasets.formats.context import MAX_TRACK_FRAMES, Context, content_id, malformed
from stvgbert.datasets.formats.exporting import tube_of
from stvgbert.datasets.formats.videos import FACTS, stem_of
from stvgbert.datasets.records import Record
from stvgbert.settings import explain
from stvgbert.tube import Boxes, Span, Tube

LABEL = "target"
"""Tools want a class for each track; the sentence says all that we know."""
DECIMALS = 4
"""Enough to keep any drawn box, and few enough to shed the noise of sums and percentages."""


def corners(sized: ArrayLike) -> Boxes:
    """(N, 4) x1, y1, x2, y2 from left, top, width, height."""
    boxes = np.array(sized, dtype=float).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes.round(DECIMALS)


def sizes(boxes: Boxes) -> Boxes:
    """(N, 4) left, top, width, height from x1, y1, x2, y2."""
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])


def upright(boxes: Boxes, degrees: ArrayLike, pivots: Boxes) -> Boxes:
    """The (N, 4) boxes that enclose `boxes` turned clockwise about (N, 2) `pivots`."""
    centres = pivots @ [[1], [1j]]
    points = boxes[:, [0, 2, 2, 0]] + 1j * boxes[:, [1, 1, 3, 3]]
    turned = centres + (points - centres) * np.exp(1j * np.radians(degrees))[:, None]
    x, y = turned.real, turned.imag
    return np.stack([x.min(axis=1), y.min(axis=1), x.max(axis=1), y.max(axis=1)], axis=1)


def stretch(frames: ArrayLike, boxes: Boxes, span: Span, where: str) -> Tube:
    """The tube over `span` that keyframes describe."""
    if span[1] - span[0] > MAX_TRACK_FRAMES:
        raise malformed(where, f"a track may last {MAX_TRACK_FRAMES:,} frames at most")
    # Adding zero turns -0.0 into 0.0.
    return Tube(*span, Tube.interpolate(frames, boxes, span).boxes.round(DECIMALS) + 0.0)


def luggage(record: Record, context: Context) -> dict[str, Any]:
    """The fields that a tool has no place for, which travel with the track and come back."""
    fields = record.unanswered().model_dump(exclude_none=True, exclude={"sentence"})
    if tube_of(record) is None:
        context.note("Records written with a sentence but no box to correct", record.id)
        if record.span:
            fields |= {"start_frame": record.start_frame, "end_frame": record.end_frame}
        if record.boxes is not None:
            fields["boxes"] = []
    return fields


def of_their_video(carried: Iterable[Any]) -> dict[str, Any]:
    """What the luggage of a video's tracks says of the video, for tracks added beside them."""
    known = next((one for one in carried if isinstance(one, dict) and "video" in one), {})
    return {name: known[name] for name in ("video", "split", "group", *FACTS) if name in known}


def unpack(carried: Any, track: str, where: str, **stated: Any) -> Record:
    """A track's record before its boxes: its `carried` luggage, over what the tool `stated`."""
    if not isinstance(carried, dict):
        raise malformed(where, "`record` is not the JSON object that was exported")
    fields = {name: value for name, value in stated.items() if value} | carried
    video, sentence = str(fields.get("video", "")), fields.get("sentence")
    # Tools renumber their tracks, so the sentence is the steadier name.
    fields.setdefault(
        "id", content_id(video, sentence) if sentence else f"{stem_of(video)}-{track}"
    )
    try:
        return Record.model_validate(fields)
    except ValidationError as error:
        raise malformed(where, explain(error)) from None


def records_of(record: Record, stretches: Sequence[Tube], context: Context) -> Iterator[Record]:
    """One record for each visible stretch of a track; `record` itself if there is none."""
    if not stretches and not record.sentence:
        context.note("Tracks left out, with neither a visible box nor a sentence", record.id)
        return
    record = context.videos.described(record)
    if not record.sentence.strip():
        context.note("Tracks with no sentence; add one before training", record.id)
    if not stretches:
        context.note("Sentences with no box drawn", record.id)
        yield record
    if len(stretches) > 1:
        context.note("Tracks with gaps, written as one record per visible stretch", record.id)
    for index, tube in enumerate(stretches):
        yield record.replace(
            id=f"{record.id}@{tube.start_frame}" if index else record.id,
            start_frame=tube.start_frame,
            end_frame=tube.end_frame,
            boxes=np.ascontiguousarray(tube.boxes),
        )
