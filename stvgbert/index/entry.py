"""All that the index holds about one video."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stvgbert.index.tracks import IndexedTrack
from stvgbert.video.probe import FrameTimes, Video

STORED_TYPES = {
    "vector": np.float16,
    "colours": np.float16,
    "embeddings": np.float16,
    "frames": np.int32,
    "crop_frames": np.int32,
    "crop_boxes": np.float32,
    # In float16 a box would be a pixel off in 4K video, and a long path would lose its steps.
    "boxes": np.float32,
    "path": np.float32,
}
"""The type on disk of each of a track's arrays. `seconds` follows from `frames`."""


@dataclass(frozen=True, eq=False)
class VideoIndex(FrameTimes):
    width: int
    height: int
    times: NDArray[np.float64]
    """Each frame's start in seconds, then the end of the last one."""
    tracks: Sequence[IndexedTrack]

    @classmethod
    def of(cls, video: Video, tracks: Sequence[IndexedTrack]) -> Self:
        """Rounded as on disk, so that a fresh analysis and a stored one give the same answers."""
        return cls(video.width, video.height, video.times, [_rounded(track) for track in tracks])

    def unencoded(self) -> list[int]:
        """The places of the tracks whose crops await `encode`. Only a `LazyIndex` has any."""
        return []

    def encode(self, numbers: Iterable[int]) -> None:
        """Give the tracks in these places their embeddings."""


def widened(stored: NDArray[Any]) -> NDArray[Any]:
    """A stored array in the type that we compute in, which has twice as many bytes."""
    return stored.astype(f"{stored.dtype.kind}{2 * stored.dtype.itemsize}")


def _rounded(track: IndexedTrack) -> IndexedTrack:
    arrays: dict[str, Any] = {
        name: widened(getattr(track, name).astype(stored)) for name, stored in STORED_TYPES.items()
    }
    return replace(track, **arrays)
