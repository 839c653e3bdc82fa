"""Linking one scene's detections into tracks, with the tube matcher's tracker."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stvgbert.index.tracking.keyframes import Keyframe
from stvgbert.index.tracking.smoothing import Sighting
from stvgbert.index.tracking.stitching import stitch
from stvgbert.proposals.cleanup import reconnect, remove_duplicates
from stvgbert.proposals.settings import TrackingSettings
from stvgbert.proposals.tracker import Tracker
from stvgbert.vectors import Vectors, unit

IN_A_CROWD = TrackingSettings(start_score=0.3, confirm_hits=1, appearance_gate=0.6)
"""Many are small or half hidden there, and score low."""
IN_THE_OPEN = TrackingSettings(start_score=0.4, confirm_hits=1, appearance_gate=1.2)
OPEN_PACE = 3.0
"""The tracker expects walkers. With no crowd to confuse it, its clock runs this much faster, so
that it allows for leaps and swerves."""
GOOD_SCORE = 0.2
"""The least that counts as a good score when scores are scaled for the tracker."""
MIN_TOTAL_SCORE = 0.2
"""A track whose detections add up to less is noise."""


class LinkedObject(NamedTuple):
    sightings: list[Sighting]
    vector: Vectors
    colours: NDArray[np.float32]
    """Both are means over its detections, in which the clear ones count most."""
    in_crowd: bool


class ObjectTracker:
    """Tracks either the people or the things of one scene. Give it each keyframe in order."""

    def __init__(self, people: bool, times: NDArray[np.float64]) -> None:
        self.people, self.times = people, times
        self._tracker = Tracker(IN_A_CROWD)
        self._sightings: list[Sighting] = []
        self._origins: list[int] = []
        # Sums for each of the tracker's tracks, so that no detection's vectors need be kept.
        self._sums: dict[int, list[Any]] = defaultdict(lambda: [0.0] * 4)
        self._crowded: list[bool] = []
        self._best_scores: deque[float] = deque(maxlen=25)
        self._clock = self._seconds = 0.0

    def add(self, keyframe: Keyframe, step: int) -> None:
        """`step` is the keyframe's place among the steps of its scene."""
        found, frame = keyframe.detections, keyframe.step.frame
        own = np.flatnonzero(found.is_person == self.people)
        self._crowded.append(self.people and found.is_crowded())
        crowded = np.mean(self._crowded[-5:]) >= 0.5
        self._tracker.settings = IN_A_CROWD if crowded else IN_THE_OPEN
        self._clock += (self.times[frame] - self._seconds) * (1 if crowded else OPEN_PACE)
        self._seconds = self.times[frame]
        origins = self._tracker.update(
            frame,
            self._clock,
            found.boxes[own],
            self._scaled(found.scores[own]),
            found.appearance[own],
            _camera_motion(keyframe),
        )
        shifts = np.reshape([*keyframe.backward, *keyframe.forward], (-1, max(len(found), 1), 4))
        for index, origin in zip(own, origins.tolist(), strict=True):
            score, visibility = found.scores[index], found.visibility[index]
            self._origins.append(origin)
            self._sightings.append(
                Sighting(
                    step,
                    found.boxes[index],
                    score,
                    visibility,
                    keyframe.is_repeat,
                    step + 1 - len(keyframe.backward),
                    shifts[:, index, :2],
                )
            )
            if origin >= 0:
                weight = np.float32(score * max(visibility, 0.2) ** 2)
                parts = (1, found.appearance[index], found.vectors[index], found.colours[index])
                sums = zip(self._sums[origin], parts, strict=True)
                self._sums[origin] = [total + weight * part for total, part in sums]

    def finish(self) -> Iterator[LinkedObject]:
        tracks = [replace(t, seconds=self.times[t.frames]) for t in self._tracker.finish()]
        distinct = remove_duplicates(tracks, IN_A_CROWD.duplicate_iou)
        tracks = sorted(reconnect(distinct, IN_A_CROWD.reconnect_iou), key=lambda t: t.frames[0])
        if not tracks:
            return
        appearance = unit(np.array([self._means(track.detections)[0] for track in tracks]))
        crowded = bool(np.mean(self._crowded) >= 0.5)
        for group in stitch(tracks, appearance, crowded):
            detections = np.concatenate([tracks[index].detections for index in group])
            sightings = [self._sightings[index] for index in detections]
            if sum(sighting.score for sighting in sightings) >= MIN_TOTAL_SCORE:
                _, vector, colours = self._means(detections)
                yield LinkedObject(sightings, vector, colours, crowded)

    def _scaled(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        """About 1 for a good detection. What is good for people depends on the footage."""
        if not self.people:
            return scores / GOOD_SCORE
        # All of a frame's scores can sag together, so its own best sets half of the scale.
        self._best_scores.append(best := scores.max(initial=1e-6))
        return np.asarray(scores / max(np.sqrt(best * max(self._best_scores)), GOOD_SCORE))

    def _means(self, detections: NDArray[np.int64]) -> list[Any]:
        """Of the appearance, the detector's vector and the colours."""
        sums = [self._sums[origin] for origin in {self._origins[index] for index in detections}]
        weight, *totals = (sum(parts) for parts in zip(*sums, strict=True))
        return [total / weight for total in totals]


def _camera_motion(keyframe: Keyframe) -> NDArray[np.float64]:
    """Since the last keyframe."""
    motion = np.eye(3)
    for step in keyframe.lead_in:
        if step.flow:
            motion = np.vstack([step.flow.camera, [0, 0, 1]]) @ motion
    return motion[:2]
