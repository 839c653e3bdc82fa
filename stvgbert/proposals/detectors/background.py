"""Finding people before a fixed camera, by subtracting the background."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from stvgbert.proposals.detectors.detection import Detections
from stvgbert.tube import Image

MAX_SIDE = 384
CHANGE = 20
"""The least difference in any colour channel that is more than noise."""
NEIGHBOURHOOD = 0.06
"""The radius within which calm is judged, as a share of the picture's height."""
MIN_AREA = 0.001
"""Of the picture."""
FRAGMENT = 0.15
"""A shape with less than this share of the usual area is a scrap of a person, or a shadow."""
SPECK, CRACK = np.ones((2, 2), np.uint8), np.ones((9, 3), np.uint8)


class BackgroundDetector:
    """Whatever moves counts as a person, and someone who never moves is not seen."""

    pictures_at_once = 60

    def __call__(self, pictures: Sequence[Image]) -> list[Detections]:
        size = np.array(pictures[0].shape[1::-1])
        reduced = (size * min(1, MAX_SIDE / size.max())).round().clip(1).astype(int)
        small = [cv2.resize(p, reduced.tolist(), interpolation=cv2.INTER_AREA) for p in pictures]
        background = estimate_background(small)
        shapes = [np.reshape(list(_shapes(_changed(p, background))), (-1, 5)) for p in small]
        areas = np.concatenate(shapes)[:, 4]
        usual = np.average(areas, weights=areas) if len(areas) else 0
        kept = [found[found[:, 4] >= FRAGMENT * usual, :4] for found in shapes]
        return [Detections(b * np.tile(size / reduced, 2), np.ones(len(b))) for b in kept]


def estimate_background(pictures: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Each pixel from the picture in which its neighbourhood has the least motion and fewest edges.

    A median or a mixture model would take in anyone who lingers for half of the time.
    """
    steps = [_changed(first, second) for first, second in pairwise([*pictures, pictures[0]])]
    background = pictures[0].copy()
    least = np.full(background.shape[:2], np.inf, np.float32)
    for index, picture in enumerate(pictures):
        edges = _changed(cv2.dilate(picture, SPECK), cv2.erode(picture, SPECK))
        unrest = (2 * edges + steps[index - 1] + steps[index]).astype(np.float32)
        around = cv2.GaussianBlur(unrest, (0, 0), NEIGHBOURHOOD * len(picture))
        cv2.copyTo(picture, (around < least).view(np.uint8), background)
        least = np.minimum(least, around)
    return background


def _changed(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.uint8]:
    red, green, blue = cv2.split(cv2.absdiff(first, second))
    return (cv2.max(cv2.max(red, green), blue) > CHANGE).view(np.uint8)


def _shapes(changed: NDArray[np.uint8]) -> Iterator[tuple[int, ...]]:
    """The box and the area of each figure in a mask."""
    # Eroding and dilating about opposite corners of an even kernel leaves shapes in place.
    mask = cv2.dilate(cv2.erode(changed, SPECK, anchor=(0, 0)), SPECK, anchor=(1, 1))
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, CRACK)
    for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if cv2.contourArea(outline) < MIN_AREA * mask.size:
            continue
        left, top, width, height = cv2.boundingRect(outline)
        blob = np.zeros((height, width), np.uint8)
        cv2.drawContours(blob, [outline], 0, 1, cv2.FILLED, offset=(-left, -top))
        for start, end in pairwise([0, *_gaps(blob), width]):
            x, y, across, down = cv2.boundingRect(part := blob[:, start:end])
            x, y = left + start + x, top + y
            yield x, y, x + across, y + down, cv2.countNonZero(part)


def _gaps(blob: NDArray[np.uint8]) -> list[int]:
    """People who touch make one blob: these are its thinnest columns between their trunks."""
    height = len(blob)
    columns = gaussian_filter1d(blob.sum(0, dtype=float), height / 25, mode="constant")
    trunks, _ = find_peaks(columns, 0.4 * height, distance=1 + height / 4, prominence=height / 12)
    return [int(first + columns[first:second].argmin()) for first, second in pairwise(trunks)]
