"""Measuring how much of a box has each of the 11 basic colours."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from stvgbert.language.vocabulary import COLOURS
from stvgbert.tube import Boxes, Image

Region = tuple[float, float, float, float]
"""x1, y1, x2, y2, as shares of a box."""
TOP: Region = (0.25, 0.2, 0.75, 0.5)
BOTTOM: Region = (0.25, 0.55, 0.75, 0.85)
"""A standing person's trunk and legs, clear of the head, the shoes and most of the background."""
REGIONS: dict[str, Region] = {
    "head": (0.35, 0.02, 0.65, 0.12),
    "top": TOP,
    "bottom": BOTTOM,
    "whole": (0.2, 0.2, 0.8, 0.8),
}
POINTS_PER_SIDE = 12
LEVELS = 32
HUE_ENDS = {"red": 14, "orange": 42, "yellow": 70, "green": 172, "blue": 256, "purple": 305}
"""In degrees. Pink comes next, and then red again."""


def colour_shares(picture: Image, boxes: Boxes) -> NDArray[np.float32]:
    """(N, 2, 11): on each box's top and on its bottom, the share of each of COLOURS."""
    return np.stack([region_shares(picture, boxes, part) for part in (TOP, BOTTOM)], axis=1)


def region_shares(picture: Image, boxes: Boxes, region: Region) -> NDArray[np.float32]:
    """(N, 11), each row summing to 1. Boxes (N, 4) are in the picture's pixels."""
    steps = (np.arange(POINTS_PER_SIDE) + 0.5) / POINTS_PER_SIDE

    def along(axis: int) -> NDArray[np.int64]:
        shares = region[axis] + steps * (region[axis + 2] - region[axis])
        start, end = boxes[:, axis, None], boxes[:, axis + 2, None]
        return (start + shares * (end - start)).astype(int).clip(0, picture.shape[1 - axis] - 1)

    levels = picture[along(1)[:, :, None], along(0)[:, None, :]] // (256 // LEVELS)
    return _names()[levels[..., 0], levels[..., 1], levels[..., 2]].mean(axis=(1, 2))


@cache
def _names() -> NDArray[np.float32]:
    """(LEVELS, LEVELS, LEVELS, 11): how far each RGB value deserves each name."""
    side = (np.arange(LEVELS, dtype=np.float32) + 0.5) / LEVELS
    rgb = np.stack(np.meshgrid(side, side, side, indexing="ij"), axis=-1)
    hsv = cv2.cvtColor(rgb.reshape(1, -1, 3), cv2.COLOR_RGB2HSV).reshape(rgb.shape)
    hue, saturation, value = np.moveaxis(hsv, -1, 0)
    # Dark pixels need more saturation to look coloured, since noise and lighting tint them.
    colourless = saturation * value < 0.08 + 0.08 * value
    warm, reddish = (hue >= 8) & (hue < 55), (hue < 14) | (hue >= 335)
    rules = [
        ("black", (value < 0.14) | (colourless & (value < 0.29))),
        ("white", colourless & (value > 0.72)),
        ("gray", colourless),
        ("brown", warm & ((value < 0.6) | (saturation < 0.45))),
        ("pink", reddish & (saturation < 0.5) & (value > 0.65)),
        ("red", reddish),
        *((name, hue < end) for name, end in HUE_ENDS.items()),
        ("purple", value < 0.55),
    ]
    named = np.select(
        [fits for _, fits in rules],
        [COLOURS.index(name) for name, _ in rules],
        COLOURS.index("pink"),
    )
    # Blurred, so that a shade between two names counts for both.
    one_hot = np.eye(len(COLOURS), dtype=np.float32)[named]
    return gaussian_filter(one_hot, (0.7, 0.7, 0.7, 0), mode="nearest")
