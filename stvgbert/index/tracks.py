"""An indexed track: one person or thing, with all that a sentence may ask about it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stvgbert.tube import Boxes, Indices, Span
from stvgbert.vectors import Vectors
from stvgbert.video.sampling import samples_in


@dataclass(frozen=True, eq=False)
class IndexedTrack:
    span: Span
    """While it is in view."""
    is_person: bool
    seen_share: float
    """On what share of the keyframes in its span it was detected."""
    vector: Vectors
    """(D,): the detector's mean logit for a text is the dot product with the text's vector."""
    colours: NDArray[np.float32]
    """(regions, colours): the share of each basic colour in each part of its box."""
    frames: Indices
    """Its steps, about 10 a second."""
    seconds: NDArray[np.float64]
    boxes: Boxes
    """On each step, as shares of the picture's width and height."""
    path: NDArray[np.float64]
    """(steps, 3), from `smoothing.travelled`."""
    crop_frames: Indices
    """The few frames on which the encoder is shown it. There may be none."""
    crop_boxes: Boxes
    """What the encoder is shown there, in the same units as `boxes`."""
    embeddings: Vectors
    """(crops, D), of unit length. Empty until the crops have been encoded."""

    def within(self, bounds: Span) -> Self | None:
        """The part inside `bounds`, if any. All its crops stay, as they show its looks."""
        span = max(self.span[0], bounds[0]), min(self.span[1], bounds[1])
        if span[0] >= span[1]:
            return None
        if span == self.span:
            return self
        part = samples_in(self.frames, span)
        steps = {name: getattr(self, name)[part] for name in ("frames", "seconds", "boxes", "path")}
        return replace(self, span=span, **steps)
