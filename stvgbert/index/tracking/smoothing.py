"""From an object's detections on keyframes to a box on every step, and the path it travels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solveh_banded

from stvgbert.proposals.kalman import centre_and_size
from stvgbert.tube import Boxes, Indices, clip_boxes

STIFFNESS = 0.02
"""How strongly a box keeps to the flow, against a usual detection's pull of 1, in seconds."""
CROWD_SIZE_STIFFNESS = 0.4
"""In a crowd, sizes change with strides and occlusions, and are averaged for longer."""
MISSED_SECONDS = 1.0
"""Nothing vanishes in mid-picture. Lost there this near an end of the scene, it was missed."""
EDGE = 0.03
"""Of the picture's width."""


class Sighting(NamedTuple):
    """One detection of an object, and how the picture in its box moved around that time."""

    step: int
    box: Boxes
    score: float
    visibility: float
    is_repeat: bool
    first_shifted: int
    shifts: NDArray[np.float64]
    """(steps, 2): the shift of the box into each step from `first_shifted` on."""


class SceneSteps(NamedTuple):
    frames: Indices
    seconds: NDArray[np.float64]
    cameras: NDArray[np.float64]
    """(steps, 2, 3): the camera's motion into each step."""
    size: tuple[int, int]
    """The pictures' height and width."""


def steps_in_view(sightings: Sequence[Sighting], scene: SceneSteps) -> slice:
    """It came into view somewhere between two keyframes, and left between two others."""
    first, last = sightings[0], sightings[-1]
    start = first.step - max(first.step - first.first_shifted, 0) // 2
    end = last.step + max(last.first_shifted + len(last.shifts) - 2 - last.step, 0) // 2
    seconds, width = scene.seconds, scene.size[1]
    missed = min(MISSED_SECONDS, seconds[last.step] - seconds[first.step])
    if seconds[start] - seconds[0] <= missed and _is_inside(first.box, width):
        start = 0
    if seconds[-1] - seconds[end] <= missed and _is_inside(last.box, width):
        end = len(seconds) - 1
    return slice(start, end + 1)


def smooth_boxes(
    sightings: Sequence[Sighting], scene: SceneSteps, steps: slice, crowded: bool
) -> Boxes:
    """The boxes that, by least squares, stay near the detections and move with the flow."""
    count = steps.stop - steps.start
    pulls, detected = np.zeros((count, 1)), np.zeros((count, 4))
    shifts, shift_weights = np.zeros((count, 2)), np.full((count, 1), 1e-9)
    for seen in sightings:
        own = seen.step - steps.start
        pulls[own], detected[own] = seen.score, centre_and_size(seen.box)
        shifted = seen.first_shifted - steps.start + np.arange(len(seen.shifts))
        inside = (shifted >= 0) & (shifted < count)
        # A carried box drifts, so the nearer keyframe's reading of the flow counts for more.
        weights = 1 / np.abs(shifted[inside] - 0.5 - own)[:, None]
        shifts[shifted[inside]] += weights * seen.shifts[inside]
        shift_weights[shifted[inside]] += weights
    pulls /= np.mean([seen.score for seen in sightings])
    carried = (shifts / shift_weights).cumsum(0)
    centres, sizes = np.split(detected, 2, axis=1)
    gaps = np.diff(scene.seconds[steps]).clip(1e-3)
    centres = carried + _smooth(centres - carried, pulls, STIFFNESS / gaps)
    sizes = _smooth(sizes, pulls, (CROWD_SIZE_STIFFNESS if crowded else STIFFNESS) / gaps)
    height, width = scene.size
    boxes = clip_boxes(np.hstack([centres - sizes / 2, centres + sizes / 2]), width - 1, height - 1)
    return np.hstack([boxes[:, :2], np.maximum(boxes[:, 2:], boxes[:, :2] + 1)])


def _smooth(
    values: NDArray[np.float64], pulls: NDArray[np.float64], links: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Each step is drawn to its value by its pull, and to its neighbours by the links."""
    if not len(links):
        return values
    diagonal = pulls[:, 0] + np.append(links, 0) + np.append(0, links)
    return np.asarray(solveh_banded([np.append(0, -links), diagonal], pulls * values))


def travelled(boxes: Boxes, cameras: NDArray[np.float64]) -> NDArray[np.float64]:
    """(steps, 3): the way come so far, with the camera's own motion taken out.

    It is measured rightwards and downwards in the object's own sizes, and nearer in log height.
    """
    centres, sizes = np.split(centre_and_size(boxes), 2, axis=1)
    cameras = cameras[1:]
    carried = np.einsum("nij,nj->ni", cameras[:, :, :2], centres[:-1]) + cameras[:, :, 2]
    across = (centres[1:] - carried) / sizes[1:].max(1, keepdims=True)
    zoom = np.hypot(cameras[:, 0, 0], cameras[:, 1, 0]).clip(0.5, 2)
    nearer = np.log(sizes[1:, 1] / sizes[:-1, 1] / zoom)
    return np.vstack([np.zeros(3), np.column_stack([across, nearer]).cumsum(0)])


def _is_inside(box: Boxes, width: int) -> bool:
    return bool(min(box[0], width - box[2]) > EDGE * width)
