"""The frozen backbone's features, one memory-mapped file per video."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from stvgbert.errors import StvgbertError
from stvgbert.files import atomic
from stvgbert.nn.backbone import Backbone
from stvgbert.tube import Image, Indices
from stvgbert.video.packed import PackedFrames


def encode(backbone: Backbone, pictures: Image) -> Tensor:
    """(N, height, width, 3) -> (N, H, W, C), without gradients."""
    device = next(backbone.parameters()).device
    step = backbone.pictures_per_pass(pictures[0])
    with torch.no_grad():
        return torch.cat([backbone(p.to(device)) for p in torch.from_numpy(pictures).split(step)])


def write_features(backbone: Backbone, frames: PackedFrames, target: Path) -> None:
    """A .npy file with one row per sample: its native index and its feature map."""
    with atomic(target) as scratch, scratch.open("wb") as file:
        for chunk in np.array_split(np.arange(len(frames)), -(-len(frames) // 64)):
            maps = encode(backbone, frames.read(chunk)).to("cpu", torch.float16).numpy()
            rows = np.empty(len(chunk), [("frame", np.int64), ("map", np.float16, maps.shape[1:])])
            rows["frame"], rows["map"] = frames.frames[chunk], maps
            if chunk[0] == 0:
                header = np.lib.format.header_data_from_array_1_0(rows) | {"shape": (len(frames),)}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(rows.tobytes())


class StoredFeatures:
    """Reads like PackedFrames, but gives feature maps."""

    def __init__(self, path: Path) -> None:
        try:
            self._rows = np.load(path, mmap_mode="r")
        except (FileNotFoundError, ValueError, EOFError):
            raise StvgbertError(
                f"{path} is missing or damaged. Delete it and run `stvgbert run features`."
            ) from None
        self.frames: Indices = np.array(self._rows["frame"])

    def read(self, samples: Indices) -> np.ndarray:
        """(N, H, W, C)"""
        return np.asarray(self._rows["map"][samples])
