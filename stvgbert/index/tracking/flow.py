"""Dense optical flow, which carries boxes from one detection to the next."""

from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stvgbert.tube import Boxes

ACROSS, DOWN = np.linspace(0.3, 0.7, 5), np.linspace(0.2, 0.7, 5)
"""Where in a box the flow is read: on the trunk, clear of the background and of swinging limbs."""
CAMERA_GRID_STEP = 16
MIN_SIDE = 32
"""OpenCV's flow needs pictures of at least this many pixels."""
Grey = NDArray[np.uint8]


class FlowEstimator:
    """DIS (Kroeger et al., 2016), on grey pictures `scale` times smaller than the boxes'."""

    def __init__(self, scale: float) -> None:
        self.scale = scale
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._dis.setFinestScale(1)

    def __call__(self, earlier: Grey, later: Grey) -> "Flow":
        field = np.zeros((*later.shape, 2), np.float32)
        if min(later.shape) >= MIN_SIDE:
            field = self._dis.calc(earlier, later, None)  # type: ignore[call-overload]
        return Flow(field, self.scale)


class Flow:
    """`field` (height, width, 2) is in its own pixels, of which a picture's are `scale` as many."""

    def __init__(self, field: NDArray[Any], scale: float) -> None:
        self.field, self.scale = field, scale

    def shifts(self, boxes: Boxes) -> NDArray[np.float64]:
        """(N, 4): what to add to each box of the earlier picture to find it in the later one."""
        height, width = self.field.shape[:2]
        x1, y1, x2, y2 = boxes.T[..., None] / self.scale
        xs = (x1 + ACROSS * (x2 - x1)).clip(0, width - 1).astype(int)
        ys = (y1 + DOWN * (y2 - y1)).clip(0, height - 1).astype(int)
        read = self.field[ys[:, :, None], xs[:, None]].reshape(-1, len(ACROSS) * len(DOWN), 2)
        return np.tile(np.median(read, axis=1).astype(float) * self.scale, 2)

    def shifts_into(self, boxes: Boxes) -> NDArray[np.float64]:
        """The same for boxes of the later picture: the shifts that brought them there."""
        return self.shifts(boxes - self.shifts(boxes - self.shifts(boxes)))

    @cached_property
    def camera(self) -> NDArray[np.float64]:
        """(2, 3): the shift, turn and zoom that most of the picture shares."""
        grid = np.mgrid[tuple(slice(0, side, CAMERA_GRID_STEP) for side in self.field.shape[:2])]
        ys, xs = grid.reshape(2, -1)
        points = np.column_stack([xs, ys]).astype(np.float32)
        moved = points + self.field[ys, xs]
        motion = cv2.estimateAffinePartial2D(points, moved, ransacReprojThreshold=0.5)[0]
        return np.eye(2, 3) if motion is None else motion * np.array([1, 1, self.scale])

    def carry_back(self, later: Grey) -> Grey:
        """The later picture, with everything moved back to where it came from."""
        height, width = later.shape
        places = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
        places += self.field
        moved = cv2.remap(later, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return np.asarray(moved, np.uint8)
