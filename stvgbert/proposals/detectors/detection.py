"""What a detector is."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stvgbert.tube import Boxes, Image


class Detections(NamedTuple):
    boxes: Boxes
    """(N, 4) in the picture's pixels, each inside it and with an area."""
    scores: NDArray[np.float64]


class Detector(Protocol):
    @property
    def pictures_at_once(self) -> int: ...

    def __call__(self, pictures: Sequence[Image]) -> list[Detections]:
        """For each of some consecutive sampled pictures of one scene."""
        ...
