"""Joining tracks across occlusions and sudden moves.

The tracker decides frame by frame, and is kept strict so that it seldom swaps two objects. With
hindsight, whole tracks can be compared, and their mean appearance is far steadier than one frame's.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from stvgbert.proposals.kalman import centre_and_size
from stvgbert.proposals.track import Track

MAX_GAP_SECONDS = 4.0
HIDDEN_SECONDS = 0.5
"""After a longer gap, or in a crowd, a track must look more like its sequel than like any rival."""
MAX_APPEARANCE_DISTANCE = 0.4
"""The cosine distance at which two tracks are different objects, even with no rival in view."""
REACH = 2.0
"""How far an object may stray from its course in a second, in its own sizes."""
COURSE_SECONDS = 1.0
MIN_CONCURRENT_STEPS = 5


def stitch(
    tracks: Sequence[Track], appearance: NDArray[np.float32], crowded: bool
) -> list[list[int]]:
    """Group `tracks`, in order of first frame, by object. `appearance` is unit vectors."""
    starts = np.array([track.seconds[0] for track in tracks])
    limits = _distance_limits(tracks, starts, appearance)
    links = []
    for first, track in enumerate(tracks):
        window = track.seconds[-1] + np.array([0, MAX_GAP_SECONDS])
        for second in range(*np.searchsorted(starts, window, side="right")):
            in_doubt = crowded or starts[second] - window[0] > HIDDEN_SECONDS
            limit = limits[[first, second]].min() if in_doubt else MAX_APPEARANCE_DISTANCE
            distance = (1 - appearance[first] @ appearance[second]) / limit
            if distance < 1 and (cost := distance**2 + _motion_cost(track, tracks[second])) < 1:
                links.append((cost, first, second))
    successor: dict[int, int] = {}
    taken = set()
    for _, first, second in sorted(links):
        if first not in successor and second not in taken:
            successor[first] = second
            taken.add(second)
    pairs = np.array(list(successor.items()), dtype=int).reshape(-1, 2)
    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(tracks), len(tracks)))
    count, labels = connected_components(graph, directed=False)
    groups: list[list[int]] = [[] for _ in range(count)]
    for index, label in enumerate(labels):
        groups[label].append(index)
    return groups


def _distance_limits(
    tracks: Sequence[Track], starts: NDArray[np.float64], appearance: NDArray[np.float32]
) -> NDArray[np.float64]:
    """For each track, the appearance distance to its nearest concurrent track.

    Concurrent tracks are different objects, so this bounds the distance at which two may be merged.
    """
    limits = np.full(len(tracks), MAX_APPEARANCE_DISTANCE)
    for first, track in enumerate(tracks):
        for second in range(first + 1, np.searchsorted(starts, track.seconds[-1], side="right")):
            if (tracks[second].frames <= track.frames[-1]).sum() >= MIN_CONCURRENT_STEPS:
                pair = [first, second]
                limits[pair] = limits[pair].clip(max=1 - appearance[first] @ appearance[second])
    return limits.clip(1e-6)


def _motion_cost(before: Track, after: Track) -> float:
    """0 if one track takes up the other's course and size, and 1 or more if it cannot."""
    end, start = centre_and_size(before.boxes[-1]), centre_and_size(after.boxes[0])
    ending = before[before.seconds >= before.seconds[-1] - COURSE_SECONDS]
    beginning = after[after.seconds <= after.seconds[0] + COURSE_SECONDS]
    gap = after.seconds[0] - before.seconds[-1]
    course = (_velocity(ending) + _velocity(beginning)) / 2 * gap
    sizes = np.sqrt([end[2:].prod(), start[2:].prod()])
    astray = np.linalg.norm(start[:2] - end[:2] - course) / sizes.max() / (REACH * np.sqrt(gap))
    return float(astray**2 + np.log(sizes[0] / sizes[1]) ** 2 / 2 + gap / MAX_GAP_SECONDS / 4)


def _velocity(track: Track) -> NDArray[np.float64]:
    first, last = centre_and_size(track.boxes[[0, -1]])[:, :2]
    return np.asarray(
        (last - first) / max(track.seconds[-1] - track.seconds[0], COURSE_SECONDS / 2)
    )
