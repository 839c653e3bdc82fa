"""All that the index holds about one video."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stvgbert.index.tracks import IndexedTrack
from stvgbert.video.probe import Video


@dataclass(frozen=True, eq=False)
class VideoIndex:
    width: int
    height: int
    times: NDArray[np.float64]
    """Each frame's start in seconds, then the end of the last one."""
    tracks: Sequence[IndexedTrack]

    @classmethod
    def of(cls, video: Video, tracks: Sequence[IndexedTrack]) -> Self:
        return cls(video.width, video.height, video.times, tracks)

    @property
    def frame_count(self) -> int:
        return len(self.times) - 1
