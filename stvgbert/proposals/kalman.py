"""A constant-velocity Kalman filter on a box's centre and size.

Noise is stated per second and per box size, so it holds at any rate and for any object. The four
coordinates are independent, which makes this four filters with two states each.
"""

import numpy as np
from numpy.typing import NDArray

from stvgbert.tube import Boxes

# Standard deviations for centre x, centre y, width and height, in box sizes.
MEASUREMENT = np.array([0.07, 0.07, 0.12, 0.12])
DRIFT = np.array([0.1, 0.1, 0.3, 0.3])
"""Of the coordinate, in a second."""
ACCELERATION = np.array([0.5, 0.3, 0.1, 0.1])
"""Of its speed, in a second."""
FIRST_SPEED = np.array([1.5, 0.8, 0.2, 0.2])


def centre_and_size(boxes: Boxes) -> NDArray[np.float64]:
    return np.concatenate(
        [(boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]], axis=-1
    )


class BoxFilter:
    def __init__(self, box: Boxes) -> None:
        self.place, self.speed = centre_and_size(box), np.zeros(4)
        self.place_variance = self._variance(MEASUREMENT)
        self.speed_variance = self._variance(FIRST_SPEED)
        self.covariance = np.zeros(4)

    @property
    def box(self) -> Boxes:
        centre, half = self.place[:2], self.place[2:] / 2
        return np.concatenate([centre - half, centre + half])

    def _variance(self, deviations: NDArray[np.float64]) -> NDArray[np.float64]:
        return deviations**2 * float(self.place[2] * self.place[3])

    def predict(self, seconds: float) -> None:
        place = self.place + seconds * self.speed
        self.place = np.concatenate([place[:2], np.maximum(place[2:], self.place[2:] / 2)])
        push = self._variance(ACCELERATION) * seconds
        self.place_variance = self.place_variance + seconds * (
            2 * self.covariance + seconds * (self.speed_variance + push / 3) + self._variance(DRIFT)
        )
        self.covariance = self.covariance + seconds * (self.speed_variance + push / 2)
        self.speed_variance = self.speed_variance + push

    def move_camera(self, motion: NDArray[np.float64]) -> None:
        """`motion` (2, 3) maps the last picture's pixels to this one's."""
        centre = motion[:, :2] @ self.place[:2] + motion[:, 2]
        self.place = np.concatenate([centre, self.place[2:] * np.hypot(*motion[:, 0])])

    def distance(self, boxes: Boxes) -> NDArray[np.float64]:
        """Each box's squared Mahalanobis distance from the prediction (DeepSORT's equation 1)."""
        variance = self.place_variance + self._variance(MEASUREMENT)
        return ((centre_and_size(boxes) - self.place) ** 2 / variance).sum(-1)

    def uncertainty(self) -> float:
        """The log of how much wider the prediction is spread than one measurement."""
        return float(np.log1p(self.place_variance / self._variance(MEASUREMENT)).sum()) / 2

    def correct(self, box: Boxes) -> None:
        variance = self.place_variance + self._variance(MEASUREMENT)
        place_gain, speed_gain = self.place_variance / variance, self.covariance / variance
        surprise = centre_and_size(box) - self.place
        self.place = self.place + place_gain * surprise
        self.speed = self.speed + speed_gain * surprise
        self.speed_variance = self.speed_variance - speed_gain * self.covariance
        self.covariance = (1 - place_gain) * self.covariance
        self.place_variance = (1 - place_gain) * self.place_variance
