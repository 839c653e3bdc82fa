"""Telling what a person did with a record that went out to a labelling tool."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from pydantic import Field

from stvgbert.datasets.formats.context import Context, Coordinate, Entry, Index, malformed
from stvgbert.datasets.formats.keyframes import Stretch, check_length, needed_keyframes
from stvgbert.datasets.formats.tracks import records_of
from stvgbert.datasets.records import Record
from stvgbert.tube import Tube

OFFERED = "offered"
"""The key, among the fields that travel with a track, that holds its `Offer`."""
ROUNDING = 0.0051
"""Pixels. CVAT exports boxes with two decimals, which moves their mean by at most this."""

Box = tuple[Coordinate, Coordinate, Coordinate, Coordinate]


class Offer(Entry):
    """The answer that was shown in the tool."""

    prediction: bool = False
    span: tuple[Index, Index] | None = None
    mean_box: Box | None = None
    """With the span, enough to see whether the track was edited."""
    keyframes: dict[Index, Box] = Field(default_factory=dict)
    """Where the tool has room for them, so that a deleted tube can come back as rejected."""

    def is_unchanged(self, record: Record) -> bool:
        if record.span != self.span:
            return False
        if record.boxes is None or not len(record.boxes):
            return self.mean_box is None
        mean = record.boxes.mean(axis=0)
        return self.mean_box is not None and np.allclose(mean, self.mean_box, 0, ROUNDING)


def offer_field(record: Record, shown: Tube | None, with_keyframes: bool) -> dict[str, Any]:
    """The field that records an offer. `shown` is the record's tube as the tool will draw it."""
    if record.is_query:
        return {}
    # Predictions from before records had `reviewed` are known only by their score.
    scored = record.score is not None and not (record.reviewed or record.absent)
    offer: dict[str, Any] = {"prediction": record.is_unreviewed or scored, "span": record.span}
    if shown:
        offer["mean_box"] = shown.boxes.mean(axis=0).round(5).tolist()
    if shown and with_keyframes:
        keys = needed_keyframes(np.arange(len(shown)), shown.boxes)
        frames = map(str, (shown.start_frame + keys).tolist())
        keyframes = dict(zip(frames, shown.boxes[keys].tolist(), strict=True))
        # As text they take a tenth of the memory, and one line of a file that people edit.
        offer["keyframes"] = orjson.Fragment(orjson.dumps(keyframes))
    return {OFFERED: offer}


def read_offer(carried: dict[str, Any], where: str) -> Offer | None:
    if OFFERED not in carried:
        return None
    offer = Offer.parse(carried[OFFERED], f"{where}, `{OFFERED}`")
    if offer.keyframes:
        if not offer.span or offer.span[0] >= offer.span[1]:
            raise malformed(where, f"`{OFFERED}` has keyframes but no span")
        check_length(offer.span, where)
    return offer


@dataclass(frozen=True)
class ReturnedTrack:
    """A track as it comes back from a tool."""

    record: Record
    """Before its boxes."""
    stretches: list[Stretch]
    offer: Offer | None
    reviewed: bool | None = None
    """Whether the tool says that a person looked. If it cannot tell, any edit shows it."""
    absent: bool | None = None
    """The state of the `absent` checkbox, if there is one."""
    rejected: bool = False

    def records(self, context: Context) -> Iterator[Record]:
        """Each is a label, a rejected tube, an unreviewed prediction or a query."""
        for record in self._reviewed(context):
            if not (self.stretches or record.absent or record.rejected):
                context.note("Sentences with no box drawn", record.id)
            yield record

    def _reviewed(self, context: Context) -> Iterator[Record]:
        offer = self.offer
        for record in records_of(self.record, self.stretches, context, self.absent):
            reviewed = self.reviewed
            if offer and not offer.prediction and not record.is_query:
                reviewed = True  # It was a label before it left.
            elif offer and reviewed is None:
                reviewed = not offer.is_unchanged(record)
            if self.rejected and self.stretches and not record.absent:
                yield record.replace(rejected=True)
            elif reviewed is False and record.is_label and not self.record.absent:
                context.note("Predictions that nobody reviewed, which are not labels", record.id)
                yield record.replace(reviewed=False) if record.span else record.unanswered()
            elif reviewed and offer:
                label = _deleted(record, offer, context) if _is_empty(record, offer) else record
                yield label.replace(reviewed=True) if offer.prediction else label
            else:
                yield record


def _is_empty(record: Record, offer: Offer) -> bool:
    """Whether the person deleted the tube that was shown, or agreed that nothing fits."""
    if offer.prediction:
        return record.is_query or record.span == (0, 0)
    return record.is_query and bool(offer.keyframes)


def _deleted(record: Record, offer: Offer, context: Context) -> Record:
    # A rejection claims less than `absent`, since the target may be elsewhere in the video.
    if offer.keyframes and offer.span:
        context.note("Tubes deleted in the tool, which are marked rejected", record.id)
        frames = sorted(offer.keyframes)
        tube = Tube.interpolate(frames, [offer.keyframes[frame] for frame in frames], offer.span)
        start, end = tube.span
        return record.replace(start_frame=start, end_frame=end, boxes=tube.boxes, rejected=True)
    context.note("Predictions reviewed and left with no box, which are marked absent", record.id)
    return record.unanswered().replace(absent=True)
