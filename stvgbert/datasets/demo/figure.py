"""Drawing one person in one pose, on any frame of a video."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from stvgbert.tube import Boxes, Image

Colour = tuple[int, ...]
PerFrame = NDArray[np.float64]
Point = tuple[float | PerFrame, float | PerFrame]
"""In body heights from the point between the feet; y is up and x is the way the person faces."""
Limb = tuple[Point, Point]
"""The middle joint, then the end."""

ACTIONS = ["raise", "wave", "spread", "squat", "bend", "kick"]
SUBPIXEL_BITS = 4
HEAD_RADIUS = 0.085


@dataclass(frozen=True)
class Look:
    female: bool
    height: float
    top: Colour
    bottom: Colour
    skin: Colour
    hair: Colour
    facing: int


@dataclass(frozen=True)
class Pose:
    arms: tuple[Limb, Limb]
    legs: tuple[Limb, Limb]
    hip: Point = (0, 0.46)
    neck: Point = (0, 0.76)
    head: Point = (0, 0.91)


def _pair(joint: Point, end: Point) -> tuple[Limb, Limb]:
    return ((-joint[0], joint[1]), (-end[0], end[1])), (joint, end)


def pose_of(action: str | None, seconds: PerFrame) -> Pose:
    """Walking, or one of ACTIONS; limbs swing with time."""
    swing = 0.03 * np.sin(7 * seconds)
    arms = _pair((0.15, 0.62), (0.16 + swing, 0.47))
    legs = _pair((0.07, 0.24), (0.08 + swing, 0.05))
    match action:
        case "raise":
            return Pose(_pair((0.19, 0.93), (0.2 + swing, 1.11)), legs)
        case "wave":
            return Pose((arms[0], ((0.27, 0.82), (0.33 + 2 * swing, 1.0))), legs)
        case "spread":
            return Pose(_pair((0.26, 0.76), (0.42, 0.76 + swing)), legs)
        case "squat":
            bent = _pair((0.2, 0.25), (0.12, 0.05))
            return Pose(_pair((0.18, 0.38), (0.1, 0.3)), bent, (0, 0.2), (0, 0.46), (0, 0.61))
        case "bend":
            hanging = ((0.22, 0.42), (0.22 + swing, 0.27)), ((0.3, 0.42), (0.31 + swing, 0.27))
            return Pose(hanging, legs, (-0.03, 0.47), (0.25, 0.58), (0.4, 0.6))
        case "kick":
            kicking = ((-0.04, 0.24), (-0.05, 0.05)), ((0.21, 0.42), (0.4, 0.44 + 2 * swing))
            return Pose(arms, kicking, neck=(-0.04, 0.76), head=(-0.06, 0.91))
    return Pose(arms, legs)


class Figure:
    """A person's shapes on every frame. They are placed all at once, which is far quicker."""

    def __init__(self, look: Look, feet: NDArray[np.float64], pose: Pose) -> None:
        """`feet` is (frames, 2), in pixels."""
        self._shapes: list[tuple[NDArray[np.int32], int, Colour]] = []
        corners = []
        for points, radius, colour in _shapes(look, pose):
            xs = [feet[:, 0] + look.facing * x * look.height for x, _ in points]
            ys = [feet[:, 1] - y * look.height for _, y in points]
            pixels, reach = np.transpose([xs, ys]), radius * look.height
            corners += [pixels - reach, pixels + reach]
            subpixels = np.ascontiguousarray(np.rint(pixels * 2**SUBPIXEL_BITS), np.int32)
            self._shapes.append((subpixels, round(2 * reach), colour))
        outline = np.concatenate(corners, axis=1)
        self.boxes: Boxes = np.hstack([outline.min(axis=1), outline.max(axis=1)])
        """(frames, 4), around the figure."""

    def draw(self, canvas: Image, frame: int) -> None:
        for subpixels, thickness, colour in self._shapes:
            points = subpixels[frame]
            if thickness:
                cv2.polylines(
                    canvas, [points], False, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS
                )
            else:
                cv2.fillConvexPoly(canvas, points, colour, cv2.LINE_AA, SUBPIXEL_BITS)


def _shapes(look: Look, pose: Pose) -> Iterator[tuple[list[Point], float, Colour]]:
    """From back to front: each stroke's points, radius and colour. With no radius it is filled."""
    (hip_x, hip_y), (neck_x, neck_y), (head_x, head_y) = pose.hip, pose.neck, pose.head
    if look.female:
        for side in (-0.07, 0.07):
            yield [(head_x + side, head_y), (head_x + 1.4 * side, head_y - 0.12)], 0.04, look.hair
    for side, (knee, foot) in zip((-0.05, 0.05), pose.legs, strict=True):
        yield [(hip_x + side, hip_y), knee, foot], 0.05, look.bottom
    if look.female:
        skirt = [(-0.1, 0.02), (0.1, 0.02), (0.19, -0.19), (-0.19, -0.19)]
        yield [(hip_x + x, hip_y + y) for x, y in skirt], 0, look.bottom
    yield [(hip_x, hip_y + 0.07), (neck_x, neck_y - 0.04)], 0.11, look.top
    for side, (elbow, hand) in zip((-0.08, 0.08), pose.arms, strict=True):
        yield [(neck_x + side, neck_y), elbow, hand], 0.04, look.top
        yield [hand, hand], 0.04, look.skin
    yield [(head_x, head_y + 0.01)] * 2, HEAD_RADIUS, look.hair
    yield [(head_x, head_y - 0.02)] * 2, 0.8 * HEAD_RADIUS, look.skin
