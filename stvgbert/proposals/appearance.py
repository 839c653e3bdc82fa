"""Vectors by which the tracker tells one person from another."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from stvgbert.nn.hub import model_folder
from stvgbert.nn.saving import reading_model
from stvgbert.proposals.detectors.pretrained import load_pretrained
from stvgbert.proposals.settings import HISTOGRAM
from stvgbert.tube import Boxes, Image
from stvgbert.vectors import unit

Appearance = Callable[[Image, Boxes], NDArray[Any]]
"""A picture and at least one box (N, 4) -> (N, C), to be compared by cosine."""

CROP = (64, 128)
"""Width and height."""
STRIPES = 4
LEVELS = 6


def load_appearance(name: str) -> Appearance:
    return histograms if name == HISTOGRAM else Encoder(name)


def crops(picture: Image, boxes: Boxes, size: tuple[int, int]) -> Image:
    """(N, height, width, 3)"""
    corners = np.concatenate([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])], axis=1).astype(int)
    return np.array([cv2.resize(picture[y1:y2, x1:x2], size) for x1, y1, x2, y2 in corners])


def histograms(picture: Image, boxes: Boxes) -> NDArray[Any]:
    """The colours down the middle of each box, in horizontal stripes."""
    # The root spreads out the dark tones, where most clothes lie.
    levels = (np.sqrt(crops(picture, boxes, (16, 32))[:, :, 4:12] / 256) * LEVELS).astype(int)
    bins = (levels @ [LEVELS**2, LEVELS, 1]).reshape(len(boxes) * STRIPES, -1)
    counts = [np.bincount(stripe, minlength=LEVELS**3) for stripe in bins]
    return np.sqrt(counts, dtype=np.float32).reshape(len(boxes), -1)


class Encoder:
    """A timm or transformers image encoder's view of each box, and the histograms in equal part.

    General encoders see shape and pose well, and colour poorly.
    """

    def __init__(self, name: str) -> None:
        self.model, processor = load_pretrained("AutoModel", name)
        with reading_model(model_folder(name)):
            if timm := getattr(processor, "data_config", None):
                mean, std = timm["mean"], timm["std"]
                fixed = self.model.config.pretrained_cfg.get("fixed_input_size")
                side = timm["input_size"][-1] if fixed else None
            else:
                self.model = getattr(self.model, "vision_model", self.model)
                mean, std = processor.image_mean, processor.image_std
                # Models of patches are built for their processor's size.
                fixed = hasattr(self.model.config, "patch_size")
                side = (processor.crop_size or processor.size)["height"] if fixed else None
        self.size = (side, side) if side else CROP
        self.mean, self.std = 255 * torch.tensor([mean, std], device=self.model.device)

    @torch.inference_mode()
    def __call__(self, picture: Image, boxes: Boxes) -> NDArray[Any]:
        pixels = torch.from_numpy(crops(picture, boxes, self.size)).to(self.model.device)
        pixels = ((pixels - self.mean) / self.std).to(self.model.dtype).permute(0, 3, 1, 2)
        features = self.model(pixels).last_hidden_state.float()
        pooled = features.mean((2, 3)) if features.ndim == 4 else features.mean(1)
        halves = pooled.cpu().numpy(), histograms(picture, boxes)
        return np.hstack([unit(half) for half in halves])
