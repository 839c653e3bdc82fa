"""What a track's boxes say: where it is, which way it goes, and whether it rises or sinks."""

import numpy as np
from numpy.typing import NDArray

from stvgbert.index.tracks import IndexedTrack
from stvgbert.language.cues import Direction, Place
from stvgbert.tube import Boxes, box_area

Series = NDArray[np.float64]
"""One value for each step of a track."""

HEADINGS: dict[Direction, tuple[float, float, float]] = {
    "left": (-1, 0, 0),
    "right": (1, 0, 0),
    "nearer": (0, 0, 3),
    "further": (0, 0, -3),
}
"""A step along a track's `path`. Coming one's own size nearer adds about a third to that size."""
CLEAR_SPEED = 0.2
"""In own sizes a second: faster than a box's jitter, and slower than a stroll."""
CLEAR_DROP = 0.2
"""Of a person's height: more than a stride's bob, and about what sitting down takes off."""
CHANGE_SECONDS = 2.0
"""Sitting down or getting up takes no longer."""


def at_offset(track: IndexedTrack, values: NDArray[np.float64], seconds: float) -> Series:
    """The values that many seconds later, held beyond the track's ends."""
    return np.interp(track.seconds + seconds, track.seconds, values)


def velocity(track: IndexedTrack) -> NDArray[np.float64]:
    """(steps, 3) along `path`, over the second around each step."""
    elapsed = at_offset(track, track.seconds, 0.5) - at_offset(track, track.seconds, -0.5)
    moved = [at_offset(track, way, 0.5) - at_offset(track, way, -0.5) for way in track.path.T]
    # A few jittery frames must not pass for speed.
    return np.stack(moved, axis=1) / elapsed.clip(0.7)[:, None]


def speed(velocities: NDArray[np.float64]) -> Series:
    """From 0 for staying in place to 1 for clearly travelling."""
    across, down, nearer = velocities.T
    # Sitting down lowers the centre as much as it shrinks the box, and is no way travelled.
    return np.tanh(
        np.hypot(across, (np.abs(down) - np.abs(nearer) / 2).clip(0)) / CLEAR_SPEED / 1.5
    )


def heading_fit(velocities: NDArray[np.float64], direction: Direction) -> Series:
    """From -1 for the opposite way to 1."""
    return np.tanh(velocities @ HEADINGS[direction] / CLEAR_SPEED)


def progress(track: IndexedTrack, direction: Direction) -> float:
    """From -1 for going the opposite way to 1. Going there and back still counts as going there."""
    # The half second keeps a few jittery frames from passing for speed.
    clear = CLEAR_SPEED * min(track.seconds[-1] - track.seconds[0] + 0.5, 10)
    along = track.path @ HEADINGS[direction]
    there, back = ((way - np.minimum.accumulate(way)).max() for way in (along, -along))
    return float(np.tanh((there - back * (0.5 if there > clear else 1)) / clear))


def sinking(track: IndexedTrack) -> Series:
    """How far the head comes down around each step: 1 for a clear drop, -1 for a clear rise."""
    _, down, nearer = track.path.T
    head = down - nearer / 2
    return np.tanh((at_offset(track, head, 0.6) - at_offset(track, head, -0.6)) / CLEAR_DROP)


def height_share(track: IndexedTrack) -> Series:
    """The box's slenderness, as a share of the most that it has, which is when it stands."""
    sizes = track.boxes[:, 2:] - track.boxes[:, :2]
    slenderness = sizes[:, 1] / np.sqrt(sizes[:, 0])
    return np.asarray((slenderness / np.percentile(slenderness, 90)).clip(max=1))


def place_fit(place: Place | None, boxes: Boxes) -> float:
    """About 1 at that place in the picture, and -1 at the opposite one."""
    if place is None:
        return 0.0
    across, down = (boxes[:, :2] + boxes[:, 2:]).mean(0) - 1
    size = np.sqrt(box_area(boxes)).mean()
    fits = {
        "left": -2 * across,
        "right": 2 * across,
        "middle": 1 - 3 * abs(across),
        "top": -2 * down,
        "bottom": 2 * down,
        "front": 3 * size - 0.5,
        "back": 1.5 - 6 * size,
    }
    return float(np.clip(fits[place], -1.5, 1))
