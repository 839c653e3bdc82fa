"""A track: the detections of one object on sampled frames."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stvgbert.tube import Boxes, Indices, Span
from stvgbert.video.sampling import span_of


@dataclass(frozen=True, eq=False)
class Track:
    """One step per sampled frame on which the object was detected, so there may be gaps."""

    frames: Indices
    """Native and increasing."""
    seconds: NDArray[np.float64]
    boxes: Boxes
    scores: NDArray[np.float64]
    detections: Indices
    """Each step's place among all the detections that the tracker was given, in order."""

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, steps: slice | NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, part.name)[steps] for part in fields(self)))

    @classmethod
    def concatenate(cls, *tracks: Self) -> Self:
        return cls(*(np.concatenate([getattr(t, p.name) for t in tracks]) for p in fields(cls)))

    def boxes_at(self, frames: Indices) -> Boxes:
        """Linear between steps, and held beyond them."""
        return np.stack([np.interp(frames, self.frames, side) for side in self.boxes.T], axis=1)

    def span(self, sampled: Indices, scene: Span) -> Span:
        """The native frames it stands for, given the video's `sampled` frames and its scene."""
        inside = sampled[slice(*np.searchsorted(sampled, scene))]
        first, last = np.searchsorted(inside, self.frames[[0, -1]])
        return span_of(inside, first, last, scene)
