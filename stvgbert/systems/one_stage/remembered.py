"""One video's feature maps, kept for further sentences."""

import weakref
from collections.abc import Iterable
from tempfile import TemporaryFile

import torch
from torch import Tensor

from stvgbert.video.probe import Video


class RememberedMaps:
    """They wait in a file that has no name, so memory does not grow with the video's length."""

    def __init__(self, video: Video) -> None:
        self.video = video
        self.rows: dict[int, int] = {}
        """From a native frame to its place in the file."""
        self._file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, frames: Iterable[int], maps: Tensor) -> None:
        """maps (N, H, W, C)"""
        self._shape, self._dtype = maps[:1].shape, maps.dtype
        self._file.seek(len(self.rows) * maps[0].nbytes)
        self._file.write(maps.contiguous().cpu().view(torch.uint8).numpy().data)
        for frame in frames:
            self.rows[frame] = len(self.rows)

    def read(self, frame: int) -> Tensor:
        """(1, H, W, C)"""
        one = torch.empty(self._shape, dtype=self._dtype)
        self._file.seek(self.rows[frame] * one.nbytes)
        self._file.readinto(one.view(torch.uint8).numpy().data)
        return one
