"""Changes to a training clip that leave its sentence true."""

import re

import cv2
import numpy as np

from stvgbert.tube import Boxes, Image

MAX_CROP = 0.15
"""The largest fraction of the picture that is cropped from each side."""
SIDES = re.compile(r"\b(left|right)(?=(?:wards?|most)?\b)", re.IGNORECASE)
# Here "left" is a verb or "right" an adverb, and no mirror changes them.
NOT_A_SIDE = re.compile(
    r"\bleft\s*(?:the|a|an|his|her|their|him|them|it)\b|\b(?:and|then|has|had|have)\s+left\b"
    r"|\bright\s+(?:away|after|before|now|behind|next|beside|in front)\b",
    re.IGNORECASE,
)


def mirror_sentence(sentence: str) -> str | None:
    """With left and right swapped; None if one of those words may not mean a side."""
    if NOT_A_SIDE.search(sentence):
        return None
    return SIDES.sub(lambda side: "right" if side[0].lower() == "left" else "left", sentence)


def augment(
    pictures: Image, boxes: Boxes, sentence: str, rng: np.random.Generator
) -> tuple[Image, Boxes, str]:
    """Crop, relight and perhaps flip a clip (T, height, width, 3) and its boxes (M, 4).

    Boxes are fractions of the picture, and the crop keeps them whole. Hue is left alone, since
    sentences name colours.
    """
    size = np.array(pictures.shape[2:0:-1])
    room = np.concatenate([boxes[:, :2].min(0, initial=1), 1 - boxes[:, 2:].max(0, initial=0)])
    margins = (rng.random(4) * room.clip(0, MAX_CROP) * np.tile(size, 2)).astype(int)
    (left, top), (right, bottom) = margins[:2], size - margins[2:]
    boxes = (boxes * np.tile(size, 2) - [left, top] * 2) / ([right - left, bottom - top] * 2)
    light = np.arange(256) * rng.uniform(0.85, 1.15) + rng.uniform(-12, 12)
    table = light.clip(0, 255).astype(np.uint8)
    crops = pictures[:, top:bottom, left:right]
    pictures = np.array([cv2.LUT(cv2.resize(crop, size.tolist()), table) for crop in crops])
    if rng.random() < 0.5 and (mirrored := mirror_sentence(sentence)):
        boxes = np.stack([1 - boxes[:, 2], boxes[:, 1], 1 - boxes[:, 0], boxes[:, 3]], axis=1)
        return np.ascontiguousarray(pictures[:, :, ::-1]), boxes, mirrored
    return pictures, boxes, sentence
