"""How the camera moved between sampled frames."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stvgbert.tube import Image

WIDTH = 256
GRID_STEP = 16
MIN_AGREEING = 12


class CameraMotion:
    """Give it each sampled picture in order."""

    def __init__(self) -> None:
        self._last: NDArray[Any] | None = None

    def __call__(self, picture: Image) -> NDArray[np.float64] | None:
        """The (2, 3) shift, turn and zoom from the last picture to this one, if it is clear."""
        scale = min(1, WIDTH / max(picture.shape[:2]))
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        last, self._last = self._last, small
        if last is None or min(small.shape) < GRID_STEP:
            return None
        # An even grid, since corners gather on the very objects that move.
        xs, ys = (np.arange(GRID_STEP / 2, side, GRID_STEP) for side in small.shape[::-1])
        points = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2).astype(np.float32)
        moved, found, _ = cv2.calcOpticalFlowPyrLK(last, small, points, points.copy())
        kept = found.ravel() > 0
        if kept.sum() < MIN_AGREEING:
            return None
        motion, agreeing = cv2.estimateAffinePartial2D(
            points[kept], moved[kept], ransacReprojThreshold=1
        )
        if motion is None or agreeing.sum() < MIN_AGREEING:
            return None
        return np.asarray(motion, dtype=float) / [1, 1, scale]
