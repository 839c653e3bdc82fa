"""Removing duplicate tracks, reconnecting broken ones and smoothing (MGTV, section 2.2)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from stvgbert.proposals.settings import TrackingSettings
from stvgbert.proposals.track import Track
from stvgbert.tube import box_iou

DUPLICATE_TIME_SHARE = 0.8
RECONNECT_GAP_SECONDS = 0.5
FILTER_REACH = 3
"""In standard deviations."""


def clean(tracks: Sequence[Track], settings: TrackingSettings) -> list[Track]:
    """All three steps, for the tracks of one scene."""
    distinct = remove_duplicates(tracks, settings.duplicate_iou)
    whole = reconnect(distinct, settings.reconnect_iou)
    return [smooth(track, settings.smoothing_seconds) for track in whole]


def remove_duplicates(tracks: Sequence[Track], min_iou: float) -> list[Track]:
    """Drop each track that a stronger one covers, in time and in place."""
    rivals: dict[Track, list[Track]] = {track: [] for track in tracks}
    for first, second in _neighbours(tracks, 0):
        rivals[first].append(second)
        rivals[second].append(first)
    kept: set[Track] = set()
    for track in sorted(tracks, key=lambda track: -track.scores.sum()):
        if not any(_covers(rival, track, min_iou) for rival in rivals[track] if rival in kept):
            kept.add(track)
    return [track for track in tracks if track in kept]


def _covers(track: Track, other: Track, min_iou: float) -> bool:
    shared = other[(track.frames[0] <= other.frames) & (other.frames <= track.frames[-1])]
    return len(shared) >= DUPLICATE_TIME_SHARE * len(other) and _mean_iou(track, shared) >= min_iou


def _mean_iou(track: Track, other: Track) -> float:
    return float(box_iou(track.boxes_at(other.frames), other.boxes).mean())


def reconnect(tracks: Sequence[Track], min_iou: float) -> list[Track]:
    """Join each track to the one that takes over from it, best fits first."""
    links = []
    for first, second in _neighbours(tracks, RECONNECT_GAP_SECONDS):
        if first.frames[0] < second.frames[0] and first.frames[-1] < second.frames[-1]:
            # Where they overlap in time; or else the end of one against the start of the other.
            handover = second[: max(1, int((second.frames <= first.frames[-1]).sum()))]
            if (fit := _mean_iou(first, handover)) >= min_iou:
                links.append((fit, first, second))
    successors: dict[Track, Track] = {}
    continuations: set[Track] = set()
    for _, first, second in sorted(links, key=lambda link: -link[0]):
        if first not in successors and second not in continuations:
            successors[first] = second
            continuations.add(second)
    return [_chain(track, successors) for track in tracks if track not in continuations]


def _chain(track: Track, successors: dict[Track, Track]) -> Track:
    parts = [track]
    while track in successors:
        end, track = track.frames[-1], successors[track]
        parts.append(track[track.frames > end])
    return Track.concatenate(*parts)


def _neighbours(tracks: Sequence[Track], gap: float) -> Iterator[tuple[Track, Track]]:
    """The pairs at most `gap` seconds apart, earlier start first, without trying every pair."""
    recent: list[Track] = []
    for track in sorted(tracks, key=lambda track: track.frames[0]):
        recent = [other for other in recent if other.seconds[-1] + gap >= track.seconds[0]]
        yield from ((other, track) for other in recent)
        recent.append(track)


def smooth(track: Track, sigma: float) -> Track:
    """A Gaussian filter of `sigma` seconds on each side of the box.

    Steps count in pairs, one on each hand, so that a moving box is not dragged back at the track's
    ends or beside a gap.
    """
    total, weights = track.boxes.copy(), np.ones((len(track), 1))
    for reach in range(1, (len(track) + 1) // 2):
        before, middle, after = slice(-2 * reach), slice(reach, -reach), slice(2 * reach, None)
        seconds = track.seconds[:, None]
        apart = np.maximum(seconds[middle] - seconds[before], seconds[after] - seconds[middle])
        if apart.min() >= FILTER_REACH * sigma:
            break
        weight = np.exp(-0.5 * (apart / sigma) ** 2)
        total[middle] += weight * (track.boxes[before] + track.boxes[after])
        weights[middle] += 2 * weight
    return replace(track, boxes=total / weights)
