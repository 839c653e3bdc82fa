"""Keyframes with straight lines between them, which is how labelling tools store a tube."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from stvgbert.errors import StvgbertError
from stvgbert.limits import BOXES_PER_KEYFRAME, MAX_INTERPOLATED_BOXES, MAX_LISTED_FRAMES
from stvgbert.tube import Boxes, Indices, Span

TOLERANCE = 0.49
"""In pixels. It leaves room within half a pixel for tools that round to two decimals."""
ROUNDS_BEFORE_HALVING = 24


@dataclass(frozen=True)
class Stretch:
    """A part of a track that is visible throughout `span`, given by boxes on increasing frames."""

    frames: Indices
    boxes: Boxes
    span: Span
    timeline: Indices | None = None
    """The tool's number for each frame of the video, if it interpolates over other numbers."""

    def interpolated(self) -> Boxes:
        """One box for each frame of the span."""
        wanted, known = np.arange(*self.span), self.frames
        if self.timeline is not None:
            wanted, known = self.timeline[wanted], self.timeline[known]
        return _interpolate(wanted, known, self.boxes)


def check_lengths(stretches: Sequence[Stretch], where: object) -> None:
    """Refuse a file whose few keyframes would become gigabytes of boxes."""
    lengths = [stretch.span[1] - stretch.span[0] for stretch in stretches]
    keyframes = sum(len(stretch.frames) for stretch in stretches)
    allowed = MAX_INTERPOLATED_BOXES + BOXES_PER_KEYFRAME * keyframes
    if sum(lengths) > allowed:
        raise StvgbertError(
            f"{where}: its {keyframes:,} keyframes stand for {sum(lengths):,} boxes, and the limit "
            f"is {allowed:,}. Check their frame numbers, or export fewer tracks at a time."
        )


def check_length(span: Span, where: object) -> Span:
    """`span`, unless it is too long for one stretch."""
    if span[1] - span[0] > MAX_LISTED_FRAMES:
        raise StvgbertError(
            f"{where}: a track may last {MAX_LISTED_FRAMES:,} frames at most. Correct or remove it."
        )
    return span


def needed_keyframes(frames: Indices, boxes: Boxes) -> Indices:
    """The positions of the boxes from which interpolation over `frames` gives back all the others.

    Every side comes back within TOLERANCE, and would not if any one keyframe were dropped. This is
    the Ramer-Douglas-Peucker algorithm, with all gaps between keyframes split in each round.
    """
    keys = np.union1d([0, len(frames) - 1], _sharp_corners(frames, boxes))
    for round_number in count():
        errors = _errors(frames, boxes, keys)
        worst = np.maximum.reduceat(errors, keys)
        too_far = np.flatnonzero(worst > TOLERANCE)
        if not len(too_far):
            break
        peaks = np.flatnonzero(errors == np.repeat(worst, np.diff(keys, append=len(frames))))
        added = peaks[peaks.searchsorted(keys[too_far])]
        # A regular zigzag loses only one corner in a round, which would take quadratic time.
        if round_number >= ROUNDS_BEFORE_HALVING:
            added = np.append(added, (keys[too_far] + keys[too_far + 1]) // 2)
        keys = np.union1d(keys, added)
    return _without_spare(frames, boxes, keys)


def _sharp_corners(frames: Indices, boxes: Boxes) -> Indices:
    """The boxes that must be keyframes: no line passes close to one and to both its neighbours.

    Starting from these saves most rounds on a detector's shaky boxes.
    """
    share = (frames[1:-1] - frames[:-2]) / np.maximum(frames[2:] - frames[:-2], 1)
    between = boxes[:-2] + share[:, None] * (boxes[2:] - boxes[:-2])
    return 1 + np.flatnonzero(np.abs(boxes[1:-1] - between).max(axis=1) > 2 * TOLERANCE)


def _without_spare(frames: Indices, boxes: Boxes, keys: Indices) -> Indices:
    """Drop keyframes that later ones made needless, trying every second one at a time."""
    while True:
        before = len(keys)
        for first in (1, 2):
            tried = np.arange(first, len(keys) - 1, 2)
            others = np.delete(keys, tried)
            worst = np.maximum.reduceat(_errors(frames, boxes, others), others)
            keys = np.delete(keys, tried[worst[others.searchsorted(keys[tried]) - 1] <= TOLERANCE])
        if len(keys) == before:
            return keys


def _errors(frames: Indices, boxes: Boxes, keys: Indices) -> NDArray[np.float64]:
    """For each box, how far its worst side lies from the line between its keyframes."""
    return np.abs(_interpolate(frames, frames[keys], boxes[keys]) - boxes).max(axis=1)


def _interpolate(wanted: Indices, known: Indices, boxes: Boxes) -> Boxes:
    return np.array([np.interp(wanted, known, side) for side in boxes.T]).T
