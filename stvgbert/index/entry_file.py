"""One video's index as a safetensors file.

Each array holds one field of all the tracks, end to end, so that a single track can be read
without the rest of the file.
"""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from stvgbert.errors import StvgbertError
from stvgbert.index.entry import STORED_TYPES, VideoIndex, widened
from stvgbert.index.tracks import IndexedTrack
from stvgbert.vectors import Vectors

SCALAR_TYPES = {"span": np.int64, "is_person": np.bool_, "seen_share": np.float64}


class DamagedEntry(StvgbertError):
    """The file is missing or cut short. It can be made again from the video."""

    def __init__(self, path: Path, cause: object = "it is damaged") -> None:
        super().__init__(f"{path} cannot be read ({cause}). Delete it, and run the command again.")
        self.path = path


def entry_bytes(index: VideoIndex) -> bytes:
    arrays: dict[str, NDArray[Any]] = {
        "size": np.array([index.width, index.height]),
        "times": np.ascontiguousarray(index.times),
    }
    for name, stored in SCALAR_TYPES.items():
        arrays[name] = np.array([getattr(track, name) for track in index.tracks], stored)
    lengths = [[len(getattr(track, name)) for name in STORED_TYPES] for track in index.tracks]
    arrays["starts"] = np.cumsum([[0] * len(STORED_TYPES), *lengths], axis=0)
    for name, stored_type in STORED_TYPES.items():
        parts = [part for track in index.tracks if len(part := getattr(track, name))]
        arrays[name] = np.ascontiguousarray(np.concatenate(parts or [[]]), stored_type)
    return save(arrays)


class EntryFile:
    """Reads only what is asked for. The file stays mapped for as long as this object lives."""

    def __init__(self, path: Path) -> None:
        try:
            self._file = safe_open(path, "numpy")
        except (SafetensorError, FileNotFoundError) as error:
            raise DamagedEntry(path, error) from None
        self._arrays = {name: self._file.get_slice(name) for name in self._file.keys()}  # noqa: SIM118

    def __len__(self) -> int:
        """The number of tracks."""
        return int(self._arrays["span"].get_shape()[0])

    @cached_property
    def times(self) -> NDArray[np.float64]:
        return self.column("times")

    @cached_property
    def spans(self) -> NDArray[np.int64]:
        """(tracks, 2)."""
        return self.column("span").reshape(-1, 2)

    def column(self, name: str) -> NDArray[Any]:
        """One field of every track, end to end, in its stored type."""
        return np.asarray(self._file.get_tensor(name))

    def vectors(self, numbers: Iterable[int]) -> Vectors:
        """These tracks' `vector` alone."""
        array = self._arrays["vector"]
        size = array.get_shape()[0] // len(self)
        return widened(np.array([array[n * size : (n + 1) * size] for n in numbers]))

    def track(self, number: int) -> IndexedTrack:
        fields = {
            name: self._arrays[name][number : number + 1][0].tolist() for name in SCALAR_TYPES
        }
        starts = self._arrays["starts"][number : number + 2].T.tolist()
        for name, (start, end) in zip(STORED_TYPES, starts, strict=True):
            array = self._arrays[name]
            fields[name] = widened(
                array[start:end] if start < end else np.zeros(0, STORED_TYPES[name])
            )
        if not len(fields["crop_frames"]):
            fields["crop_boxes"] = np.zeros((0, 4))
        if not len(fields["embeddings"]):
            fields["embeddings"] = np.zeros((0, 0), np.float32)
        fields["span"] = tuple(fields["span"])
        return IndexedTrack(**fields, seconds=self.times[fields["frames"]])

    def index(self, numbers: Iterable[int] | None = None) -> VideoIndex:
        """With these tracks, or else with all."""
        tracks = [self.track(n) for n in (range(len(self)) if numbers is None else numbers)]
        width, height = self.column("size").tolist()
        return VideoIndex(width, height, self.times, tracks)


def read_index(path: Path) -> VideoIndex:
    return EntryFile(path).index()
