"""A label, on the frames that were sampled from its video."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stvgbert.datasets.dataset import VideoFacts
from stvgbert.datasets.records import Record
from stvgbert.systems.grounder import Query
from stvgbert.tube import Boxes, Indices
from stvgbert.video.sampling import samples_in

NEVER = range(-1000, -999)
"""The true samples of absent truth: far from any clip."""


@dataclass(frozen=True)
class SampledLabel:
    record: Record
    samples: Indices
    """The video's samples that lie in the record's segment."""
    true: range
    """The places among those that lie in its span."""
    boxes: Boxes
    """One for each true place, as fractions of the picture. Empty if the record has none."""

    @classmethod
    def of(cls, record: Record, facts: VideoFacts, frames: Indices) -> Self:
        bounds = Query(record.sentence, record.segment).bounds(facts.frame_count)
        samples = np.arange(len(frames))[samples_in(frames, bounds)]
        if record.span is None:
            return cls(record, samples, NEVER, np.zeros((0, 4)))
        true, boxes = samples_in(frames[samples], record.span), np.zeros((0, 4))
        if record.boxes is not None:
            pixels = record.tube().boxes_at(frames[samples[true]])
            boxes = pixels / ([facts.width, facts.height] * 2)
        return cls(record, samples, range(true.start, true.stop), boxes)

    def reach(self, clip_frames: int) -> range:
        """The places of all clips that overlap the span. For absent truth, of the first clips."""
        if self.true == NEVER:
            return range(min(2 * clip_frames, len(self.samples)))
        end = min(self.true.stop + clip_frames - 1, len(self.samples))
        return range(max(self.true.start - clip_frames + 1, 0), end)
