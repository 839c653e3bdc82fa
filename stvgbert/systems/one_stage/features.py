"""The frozen backbone's features, one file per video."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from stvgbert.errors import StvgbertError
from stvgbert.files import atomic
from stvgbert.systems.one_stage.encoder import Encoder
from stvgbert.tube import Image, Indices
from stvgbert.video.packed import PackedFrames


def encode(backbone: Encoder, pictures: Image) -> Tensor:
    """(N, height, width, 3) -> (N, H, W, C), without gradients."""
    device = next(backbone.parameters()).device
    step = backbone.pictures_per_pass(pictures[0])
    with torch.no_grad():
        return torch.cat([backbone(p.to(device)) for p in torch.from_numpy(pictures).split(step)])


def stored_maps(backbone: Encoder, pictures: Image) -> np.ndarray:
    return encode(backbone, pictures).to("cpu", torch.float16).numpy()


def write_features(backbone: Encoder, frames: PackedFrames, target: Path) -> None:
    """A .npy file with one row per sample: its native index and its feature map."""
    with atomic(target) as scratch, scratch.open("wb") as file:
        for chunk in np.array_split(np.arange(len(frames)), -(-len(frames) // 64)):
            maps = stored_maps(backbone, frames.read(chunk))
            rows = np.empty(len(chunk), [("frame", np.int64), ("map", np.float16, maps.shape[1:])])
            rows["frame"], rows["map"] = frames.frames[chunk], maps
            if chunk[0] == 0:
                header = np.lib.format.header_data_from_array_1_0(rows) | {"shape": (len(frames),)}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(rows.tobytes())


class StoredFeatures:
    """Reads like PackedFrames, but gives feature maps. It holds no file open."""

    def __init__(self, path: Path) -> None:
        try:
            rows = np.load(path, mmap_mode="r")
        except (FileNotFoundError, ValueError, EOFError):
            raise StvgbertError(
                f"{path} is missing or damaged. Delete it and run `stvgbert run features`."
            ) from None
        self._path, self._row, self._offset = path, rows.dtype, rows.offset
        self.frames: Indices = np.array(rows["frame"])

    def read(self, samples: Indices) -> np.ndarray:
        """(N, H, W, C), for increasing `samples`."""
        runs = np.split(samples, np.flatnonzero(np.diff(samples) > 1) + 1)
        maps = [self._run(run[0], len(run)) for run in runs]
        return np.concatenate(maps) if len(maps) > 1 else maps[0]

    def _run(self, first: int, count: int) -> np.ndarray:
        offset = self._offset + first * self._row.itemsize
        return np.fromfile(self._path, self._row, count, offset=offset)["map"]
