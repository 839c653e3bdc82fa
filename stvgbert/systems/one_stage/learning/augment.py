"""Changes to a training clip that leave its sentence true."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Self

import cv2
import numpy as np

from stvgbert.language.vocabulary import COLOUR_OF, TONE_OF
from stvgbert.tube import Boxes, Image

MAX_CROP, MAX_PADDING = 0.25, 0.15
"""The largest fractions of the picture that are taken from each side, or added to it."""
PADDING_GREY = (114, 114, 114)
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


@dataclass(frozen=True)
class Change:
    """A zoom, a change of light and perhaps a flip, the same for every frame of a clip."""

    corners: Boxes
    """What becomes the new picture, in fractions of the old one. In a flip, x1 is above x2."""
    colours: np.ndarray
    """(3, 4): new red, green and blue from the old ones and a 1."""
    sentence: str

    @classmethod
    def draw(cls, boxes: Boxes, sentence: str, rng: np.random.Generator) -> Self:
        """The crop keeps `boxes` (M, 4) whole. Hues change only if the sentence names no colour."""
        room = np.concatenate([boxes[:, :2].min(0, initial=1), 1 - boxes[:, 2:].max(0, initial=0)])
        margins = rng.uniform(-MAX_PADDING, MAX_CROP, 4)
        # Without boxes, any part of the picture may be the one that matters.
        margins = np.minimum(margins, room.clip(0) if len(boxes) else 0)
        corners = np.concatenate([margins[:2], 1 - margins[2:]])
        mixing = np.eye(3)
        if not set(re.findall("[a-z]+", sentence.lower())) & {*COLOUR_OF, *TONE_OF}:
            saturation = rng.uniform(0.5, 1.2)
            mixing = saturation * mixing + (1 - saturation) / 3
            mixing = rng.permutation(mixing) if rng.random() < 0.5 else mixing
        light = np.full(3, rng.uniform(-12, 12))
        colours = np.column_stack([mixing * rng.uniform(0.85, 1.15), light])
        if rng.random() < 0.5 and (mirrored := mirror_sentence(sentence)):
            return cls(corners[[2, 1, 0, 3]], colours, mirrored)
        return cls(corners, colours, sentence)

    def pictures(self, pictures: Image) -> Image:
        """(T, height, width, 3)"""
        size = np.array(pictures.shape[2:0:-1])
        scale = self.corners[2:] - self.corners[:2]
        # OpenCV counts from the centre of the first pixel, and not from its corner.
        to_old = np.column_stack([np.diag(scale), self.corners[:2] * size + (scale - 1) / 2])
        options = {"flags": cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, "borderValue": PADDING_GREY}
        warp = partial(cv2.warpAffine, M=to_old, dsize=size.tolist(), **options)
        return np.array([warp(cv2.transform(picture, self.colours)) for picture in pictures])

    def boxes(self, boxes: Boxes) -> Boxes:
        """(M, 4), as fractions of the picture."""
        origin, far = self.corners.reshape(2, 2)
        points = (boxes.reshape(-1, 2, 2) - origin) / (far - origin)
        return np.sort(points, axis=1).reshape(-1, 4)
