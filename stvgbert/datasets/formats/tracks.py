"""Tracks as labelling tools hold them, and the records they become."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from stvgbert.datasets.formats.context import Context, content_id, malformed
from stvgbert.datasets.formats.exporting import tube_of
from stvgbert.datasets.formats.keyframes import Stretch
from stvgbert.datasets.formats.videos import FACTS, stem_of
from stvgbert.datasets.records import Record, is_too_deep
from stvgbert.settings import explain
from stvgbert.tube import Boxes

LABEL = "target"
"""Tools want a class for each track; the sentence says all that we know."""
ABSENT = "absent"
"""The name of the checkbox with which a person says that nothing fits the sentence."""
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


def carried_fields(record: Record, context: Context) -> dict[str, Any]:
    """The fields that a tool has no place for, which travel with the track and come back."""
    fields = record.unanswered().model_dump(exclude_none=True, exclude={"sentence"})
    if record.reviewed:
        fields["reviewed"] = True
    if tube_of(record) is None:
        context.note("Records written with a sentence but no box to correct", record.id)
        if record.absent:
            fields["absent"] = True
        if record.span:
            fields |= {"start_frame": record.start_frame, "end_frame": record.end_frame}
        if record.boxes is not None:
            fields["boxes"] = []
    return fields


def of_their_video(carried: Iterable[Any]) -> dict[str, Any]:
    """What a video's exported tracks say of the video, for tracks that were added in the tool."""
    known = next((one for one in carried if isinstance(one, dict) and "video" in one), {})
    return {name: known[name] for name in ("video", "split", "group", *FACTS) if name in known}


def unpack(carried: Any, track: str, where: str, **stated: Any) -> Record:
    """A track's record before its boxes: its `carried` fields, over what the tool `stated`."""
    if not isinstance(carried, dict) or is_too_deep(carried):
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


def records_of(
    record: Record, stretches: Sequence[Stretch], context: Context, ticked: bool | None = None
) -> Iterator[Record]:
    """One record for each visible stretch of a track; `record` itself if there is none.

    `ticked` is the state of the tool's `absent` checkbox, if it has one.
    """
    if not stretches and not record.sentence:
        context.note("Tracks left out, with neither a visible box nor a sentence", record.id)
        return
    record = context.videos.described(record)
    if not record.sentence.strip():
        context.note("Tracks with no sentence; add one before training", record.id)
    # Where the tick and the boxes disagree, the one that was added in the tool is the correction.
    if ticked and not record.absent:
        context.note("Sentences marked absent in the tool, whose boxes are dropped", record.id)
        yield record.unanswered().replace(absent=True)
        return
    if stretches or ticked is False:
        record = record.replace(absent=None)
    if not stretches:
        yield record
    if len(stretches) > 1:
        context.note("Tracks with gaps, written as one record per visible stretch", record.id)
    for index, stretch in enumerate(stretches):
        start, end = stretch.span
        yield record.replace(
            id=f"{record.id}@{start}" if index else record.id,
            start_frame=start,
            end_frame=end,
            # Adding zero turns -0.0 into 0.0.
            boxes=np.ascontiguousarray(stretch.interpolated().round(DECIMALS) + 0.0),
        )
