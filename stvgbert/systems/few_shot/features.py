"""The numbers that describe a track, and each of its steps, to the learned terms.

Saved models' weights are tied to these features, whose version `FewShotConfig` records.
So are those of a tube matcher that reads the index.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stvgbert.index.tracks import IndexedTrack
from stvgbert.tube import Boxes, Indices
from stvgbert.vectors import unit

Features = dict[str, NDArray[Any]]
"""By kind, each (rows, features). `geometry` comes first, and NaN stands for unknown."""

SETTLING_SECONDS = 2.0
"""Within about this long of a track's start or end, a step counts as near it."""
CHANGE_SECONDS = 0.7
"""A step's box is compared with those this long before and after it."""
SLOW_SPEED = 0.2
"""In own sizes a second. Faster speeds count by their logarithm."""
MEAN_LOOKS_REMOVED = 0.5
"""How someone's looks change says more about when than how they look on the whole does."""


def track_features(track: IndexedTrack, size: int, prior: float) -> Features:
    """One row. `size` is that of the encoder's embeddings, and `prior` is zero-shot's logit."""
    place, pace = _placement(track.boxes), _pace(track, -0.5, 0.5)
    geometry = [
        *place.mean(0),
        *np.log(place.std(0) + 0.02),
        *pace.mean(0),
        *np.abs(pace).mean(0),
        np.log(track.seconds[-1] - track.seconds[0] + 0.2),
        track.seen_share,
    ]
    looks = unit(track.embeddings.mean(0)) if len(track.embeddings) else np.full(size, np.nan)
    return {"geometry": np.array([geometry]), "looks": looks[None], "prior": np.array([[prior]])}


def step_features(track: IndexedTrack, size: int, prior: NDArray[np.float64]) -> Features:
    """A row for each step."""
    looks = np.full((len(track.frames), size), np.nan, np.float32)
    if len(track.embeddings):
        looks = embeddings_at(track, track.frames)
        looks -= MEAN_LOOKS_REMOVED * looks.mean(0)
    return {"geometry": step_geometry(track), "looks": looks, "prior": prior[:, None]}


def embeddings_at(track: IndexedTrack, frames: Indices) -> NDArray[np.float32]:
    """Only a few steps have a crop, so the embeddings are interpolated in time."""
    place = np.interp(frames, track.crop_frames, np.arange(len(track.embeddings)))
    before, after = (track.embeddings[f(place).astype(int)] for f in (np.floor, np.ceil))
    return (before + (place % 1)[:, None] * (after - before)).astype(np.float32)


def step_geometry(track: IndexedTrack) -> NDArray[np.float64]:
    """A row for each step: its `box_features`, and how the box changes just before and after."""
    place = _placement(track.boxes)
    changes = [_at(track, place, side * CHANGE_SECONDS) - place for side in (-1, 1)]
    return np.hstack([box_features(track)["geometry"], np.hstack(changes) / SLOW_SPEED])


def box_features(track: IndexedTrack) -> Features:
    """A row for each step: where the box is, how it moves, and how far into the track this is."""
    place = _placement(track.boxes)
    since, until = track.seconds - track.seconds[0], track.seconds[-1] - track.seconds
    pace = _pace(track, -0.5, 0.5)
    geometry = [
        place,
        (place - place.mean(0))[:, 1:],
        pace,
        np.abs(pace[:, 0]),
        _pace(track, -1, 0)[:, 1:],
        _pace(track, 0, 1)[:, 1:],
        np.tanh(since / SETTLING_SECONDS),
        np.tanh(until / SETTLING_SECONDS),
    ]
    return {"geometry": np.column_stack(geometry)}


def box_offsets(boxes: Boxes, targets: Boxes) -> NDArray[np.float64]:
    """(N, 4): the centre's shift in box sizes, and the log ratio of the sizes, as in R-CNN."""
    (centres, sizes), (target_centres, target_sizes) = _split(boxes), _split(targets)
    return np.hstack([(target_centres - centres) / sizes, np.log(target_sizes / sizes)])


def offset_boxes(boxes: Boxes, offsets: NDArray[Any]) -> Boxes:
    """The inverse of `box_offsets`, for boxes in shares of the picture. They stay inside it."""
    centres, sizes = _split(boxes)
    centres = (centres + offsets[:, :2] * sizes).clip(0, 1)
    halves = sizes * np.exp(offsets[:, 2:].clip(-2, 2)) / 2
    return np.hstack([centres - halves, centres + halves]).clip(0, 1)


def _split(boxes: Boxes) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]


def _placement(boxes: Boxes) -> NDArray[np.float64]:
    """(N, 4): the centre, the log height and the log aspect."""
    centres, sizes = _split(boxes)
    return np.column_stack([centres, np.log(sizes[:, 1]), np.log(sizes[:, 0] / sizes[:, 1])])


def _pace(track: IndexedTrack, start: float, end: float) -> NDArray[np.float64]:
    """(steps, 3): the way travelled from `start` to `end` seconds after each step."""
    way = _at(track, track.path, end) - _at(track, track.path, start)
    return np.arcsinh(way / SLOW_SPEED)


def _at(track: IndexedTrack, values: NDArray[np.float64], seconds: float) -> NDArray[np.float64]:
    """Each column's values that many seconds later, held beyond the track's ends."""
    times = track.seconds
    return np.column_stack([np.interp(times + seconds, times, column) for column in values.T])
