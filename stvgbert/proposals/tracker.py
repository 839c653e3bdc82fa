"""Linking detections into tracks, after the DeepSORT paper (Wojke, Bewley and Paulus, 2017)."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from stvgbert.proposals.kalman import BoxFilter
from stvgbert.proposals.settings import TrackingSettings
from stvgbert.proposals.track import Track
from stvgbert.tube import Boxes, Indices, box_iou
from stvgbert.vectors import unit

MOTION_GATE = 13.28
"""The 99% point of chi-squared with four degrees of freedom."""
APPEARANCE_WEIGHT = 20.0
"""Equation 5's balance: looking like another object costs this much Mahalanobis distance."""
MAX_COST = 20.0
"""Above it, a detection is more likely someone new."""
GALLERY_SIZE = 25
MIN_IOU = 0.3


class OpenTrack:
    def __init__(self, box: Boxes) -> None:
        self.filter = BoxFilter(box)
        self.gallery: deque[NDArray[Any]] = deque(maxlen=GALLERY_SIZE)
        self.steps: list[tuple[float, ...]] = []
        self.last_seen = 0.0
        self.misses = 0

    def close(self) -> Track:
        frames, seconds, scores, detections, *sides = np.array(self.steps).T
        boxes = np.stack(sides, axis=1)
        return Track(frames.astype(np.int64), seconds, boxes, scores, detections.astype(np.int64))


class Tracker:
    """Call `update` on every sampled frame in order, and `finish` at the end of every scene."""

    def __init__(self, settings: TrackingSettings) -> None:
        self.settings = settings
        self._open: list[OpenTrack] = []
        self._closed: list[Track] = []
        self._seconds = 0.0
        self._frames_in_scene = 0
        self._detections = 0
        self._distance_between_objects = 0.0
        self._pairs_of_objects = 0

    def update(
        self,
        frame: int,
        seconds: float,
        boxes: Boxes,
        scores: NDArray[Any],
        appearance: NDArray[Any],
        camera: NDArray[np.float64] | None = None,
    ) -> Indices:
        """Take one frame's boxes (N, 4), each with an area, scores (N,) and appearance (N, C).

        Any vectors that compare by cosine will do. `camera` is CameraMotion's, in the same pixels.
        Returns, for each box, the number of the detection that began its track; -1 if it has none.
        """
        appearance = unit(appearance)
        strong = scores >= self.settings.start_score
        self._measure_spread(boxes[strong], appearance[strong])
        for track in self._open:
            track.filter.predict(seconds - self._seconds)
            if camera is not None:
                track.filter.move_camera(camera)
            track.misses += 1
        owners = self._associate(boxes, appearance, strong)
        origins = np.full(len(boxes), -1)
        for index, box in enumerate(boxes):
            if owner := owners.get(index):
                owner.filter.correct(box)
            elif strong[index]:
                self._open.append(owner := OpenTrack(box))
            else:
                continue
            owner.steps.append((frame, seconds, scores[index], self._detections + index, *box))
            owner.gallery.append(appearance[index])
            owner.last_seen, owner.misses = seconds, 0
            origins[index] = owner.steps[0][3]
        self._seconds = seconds
        self._frames_in_scene += 1
        self._detections += len(boxes)
        self._close_lost()
        return origins

    def finish(self) -> list[Track]:
        """The scene's tracks, by first frame. The next `update` begins a new scene."""
        enough = min(self.settings.confirm_hits, self._frames_in_scene)
        tracks = self._closed + [t.close() for t in self._open if len(t.steps) >= enough]
        self._open, self._closed, self._frames_in_scene = [], [], 0
        return sorted(tracks, key=lambda track: track.detections[0])

    def _confirmed(self, track: OpenTrack) -> bool:
        return len(track.steps) >= self.settings.confirm_hits

    def _close_lost(self) -> None:
        still_open = []
        for track in self._open:
            waiting = self._seconds - track.last_seen <= self.settings.lost_seconds
            if not track.misses or (waiting and self._confirmed(track)):
                still_open.append(track)
            elif self._confirmed(track):
                self._closed.append(track.close())
        self._open = still_open

    def _measure_spread(self, boxes: Boxes, appearance: NDArray[Any]) -> None:
        """Boxes apart in one frame are different objects, which gives any encoder its scale."""
        apart = box_iou(boxes[:, None], boxes[None]) == 0
        self._distance_between_objects += float((1 - appearance @ appearance.T)[apart].sum())
        self._pairs_of_objects += int(apart.sum())

    def _appearance_distances(self, appearance: NDArray[Any]) -> NDArray[np.float64]:
        """Equation 3 for (tracks, detections), as a share of the mean between two objects."""
        nearest = np.array([1 - (np.array(t.gallery) @ appearance.T).max(0) for t in self._open])
        usual = (
            self._distance_between_objects / self._pairs_of_objects
            if self._pairs_of_objects
            else 1.0
        )
        return nearest / max(usual, 1e-3)

    def _associate(
        self, boxes: Boxes, appearance: NDArray[Any], strong: NDArray[np.bool_]
    ) -> dict[int, OpenTrack]:
        """The matching cascade: each level chooses among what the levels before it left."""
        if not self._open or not len(boxes):
            return {}
        filters = [track.filter for track in self._open]
        motion = np.array([f.distance(boxes) for f in filters])
        distances = self._appearance_distances(appearance)
        overlap = box_iou(np.array([f.box for f in filters])[:, None], boxes[None])
        # Uncertainty favours the tracks seen last, as the paper's ordering by age does.
        cost = (
            motion + np.array([[f.uncertainty()] for f in filters]) + APPEARANCE_WEIGHT * distances
        )
        confirmed = np.array([[self._confirmed(track)] for track in self._open])
        just_seen = np.array([[track.misses == 1] for track in self._open])
        admissible = strong & (motion <= MOTION_GATE) & (cost < MAX_COST)
        levels = [
            (confirmed & admissible, cost - MAX_COST),
            (~confirmed & admissible, cost - MAX_COST),
            (just_seen & (overlap >= MIN_IOU), -overlap / (1 + distances)),
        ]
        owners: dict[int, OpenTrack] = {}
        free = distances <= self.settings.appearance_gate
        for level, gain in levels:
            allowed = level & free
            # Staying unmatched costs 0, so a good pair is never split to make two poor ones.
            pairs = linear_sum_assignment(np.where(allowed, gain, 0))
            for row, column in zip(*pairs, strict=True):
                if allowed[row, column]:
                    owners[int(column)] = self._open[row]
                    free[row] = free[:, column] = False
        return owners
