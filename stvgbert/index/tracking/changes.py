"""How much two grey pictures differ: not at all, in some boxes, or as at a cut."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stvgbert.index.tracking.flow import Flow, Grey
from stvgbert.proposals.appearance import crops
from stvgbert.tube import Boxes, clip_boxes
from stvgbert.vectors import unit

NOISE_LEVEL = 12
"""In grey levels, averaged over 3 x 3 pixels. Noise and compression change a picture less."""
MIN_CHANGED_SHARE = 0.0003
THUMBNAIL = (12, 12)
BLOCKS = 8
FLAT_LEVEL = 4
"""A block whose grey levels vary less than this has nothing to recognise."""
SAME_BLOCK_CORRELATION = 0.8
SAME_SCENE_SHARE = 0.5


def has_changed(earlier: Grey, later: Grey) -> bool:
    changed = cv2.blur(cv2.absdiff(earlier, later), (3, 3)) > NOISE_LEVEL
    return bool(np.count_nonzero(changed) > MIN_CHANGED_SHARE * changed.size)


def box_correlations(earlier: Grey, boxes: Boxes, later: Grey, moved: Boxes) -> NDArray[Any]:
    """How closely what each box showed resembles what its `moved` box shows: 1 at most."""
    before, after = _thumbnails(earlier, boxes), _thumbnails(later, moved)
    return np.asarray((unit(before) * unit(after)).sum(1))


def is_same_scene(earlier: Grey, later: Grey, flow: Flow) -> bool:
    """Whether motion alone explains most of the picture.

    It does across a flash or a coarse keyframe, which pass for cuts. It must be most of the
    picture, since a caption bar or a logo stays in place across a real cut too.
    """
    before, after = _blocks(earlier), _blocks(flow.carry_back(later))
    textured = np.maximum(before.std(1), after.std(1)) > FLAT_LEVEL
    same = (unit(before) * unit(after)).sum(1) > SAME_BLOCK_CORRELATION
    return bool(same[textured].sum() > SAME_SCENE_SHARE * textured.sum())


def _thumbnails(picture: Grey, boxes: Boxes) -> NDArray[np.float32]:
    height, width = picture.shape
    inside = clip_boxes(boxes, width - 1, height - 1) + np.array([0, 0, 1, 1])
    blurred = np.asarray(cv2.blur(picture, (3, 3)), np.uint8)
    return _centred(crops(blurred, inside, THUMBNAIL).reshape(len(boxes), -1))


def _blocks(picture: Grey) -> NDArray[np.float32]:
    side = BLOCKS * THUMBNAIL[0]
    small = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
    return _centred(
        small.reshape(BLOCKS, -1, BLOCKS, THUMBNAIL[0]).swapaxes(1, 2).reshape(BLOCKS**2, -1)
    )


def _centred(rows: NDArray[Any]) -> NDArray[np.float32]:
    return np.asarray(rows - rows.mean(1, keepdims=True), np.float32)
