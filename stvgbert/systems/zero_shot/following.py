"""Detecting one kind of thing in an analysed scene, and tracking each one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from stvgbert.proposals.appearance import histograms
from stvgbert.proposals.cleanup import reconnect, remove_duplicates
from stvgbert.proposals.settings import TrackingSettings
from stvgbert.proposals.track import Track
from stvgbert.proposals.tracker import Tracker
from stvgbert.systems.zero_shot.analysis import Analysis, Glimpse, Scene
from stvgbert.systems.zero_shot.detector import Vectors
from stvgbert.tube import Boxes, Image, Indices, box_area, box_iou

TRACKING = TrackingSettings(
    start_score=0.3, confirm_hits=1, appearance_gate=0.6, smoothing_seconds=0.12
)
"""For crowds, where many are small or half hidden, and score low."""
GOOD_FRAMES = 5
WEAKEST, SURE = 0.1, 0.45
"""Scores here are relative: about 1 for a good sighting of this kind in this video."""
NMS_IOU = 0.45
PART_INSIDE, PART_SCORE = 0.8, 0.6
"""A box this far inside another, with under this share of its score, is a part of it."""
COLOUR_SHARE = 0.35
"""Of an appearance vector. The detector's own vector is the rest."""
CROWD = 3
LIVELY_PACE = 3.0
"""The tracker expects walkers. With no crowd to confuse it, its clock runs this much faster, so
that it allows for leaps and swerves."""
LIVELY = TRACKING.model_copy(update={"start_score": SURE, "appearance_gate": 1.2})


class Follower:
    """`kind` holds the vectors of one or more names for the same kind of thing."""

    def __init__(self, analysis: Analysis, kind: Vectors) -> None:
        self.analysis, self.kind = analysis, kind
        best = [self._confidence(glimpse).max(initial=1e-6) for glimpse in analysis.all_glimpses()]
        # A good score is 0.8 for one kind and 0.1 for another.
        self.good_score = float(np.sort(best)[-GOOD_FRAMES:].mean())

    def _confidence(self, glimpse: Glimpse) -> NDArray[np.float64]:
        return np.asarray(expit((glimpse.vectors @ self.kind.T).max(1)), dtype=float)

    def detections(self, scene: Scene) -> Iterator[tuple[Glimpse, NDArray[np.float64]]]:
        """Each glimpse with only the boxes of this kind, and their relative scores."""
        for glimpse in self.analysis.glimpses(scene):
            confidence = self._confidence(glimpse)
            # All of a frame's scores can sag together, so its own best sets half of the scale.
            scores = confidence / np.sqrt(self.good_score * confidence.max(initial=1e-6))
            kept = _distinct(glimpse.boxes, scores)
            boxes, vectors = glimpse.boxes[kept], glimpse.vectors[kept]
            yield glimpse._replace(boxes=boxes, vectors=vectors), scores[kept]

    def is_crowded(self, scene: Scene) -> bool:
        peers = [_peers(glimpse.boxes, scores) for glimpse, scores in self.detections(scene)]
        return bool(np.median(peers) >= CROWD)

    def tracks(self, scene: Scene, crowded: bool) -> list[Track]:
        """In order of first frame. Their `detections` count through what `detections` yields."""
        pace, settings = (1, TRACKING) if crowded else (LIVELY_PACE, LIVELY)
        tracker, times = Tracker(settings), self.analysis.video.times
        for glimpse, scores in self.detections(scene):
            frame, looks = glimpse.frame, appearance(glimpse, glimpse.picture())
            tracker.update(frame, pace * times[frame], glimpse.boxes, scores, looks, glimpse.camera)
        tracks = [replace(track, seconds=times[track.frames]) for track in tracker.finish()]
        distinct = remove_duplicates(tracks, TRACKING.duplicate_iou)
        return sorted(reconnect(distinct, TRACKING.reconnect_iou), key=lambda t: t.frames[0])


def appearance(glimpse: Glimpse, picture: Image) -> NDArray[np.float32]:
    """A unit vector for each box."""
    if not len(glimpse.boxes):
        return np.zeros((0, 1), np.float32)
    parts = {COLOUR_SHARE: histograms(picture, glimpse.boxes), 1 - COLOUR_SHARE: glimpse.vectors}
    return np.hstack([share**0.5 * unit(part) for share, part in parts.items()])


def unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _distinct(boxes: Boxes, scores: NDArray[np.float64]) -> Indices:
    """Non-maximum suppression, of an object's parts as well as its copies."""
    order = np.argsort(-scores)[: (scores >= WEAKEST).sum()]
    boxes, scores = boxes[order], scores[order]
    is_part = share_inside(boxes[:, None], boxes[None]) > PART_INSIDE
    is_part &= scores[:, None] < PART_SCORE * scores
    gives_way = is_part | (box_iou(boxes[:, None], boxes[None]) > NMS_IOU)
    kept: list[int] = []
    for index in range(len(order)):
        if not gives_way[index, kept].any():
            kept.append(index)
    return order[kept]


def share_inside(inner: Boxes, outer: Boxes) -> NDArray[np.float64]:
    """How much of each `inner` box lies in its `outer` one. They broadcast as in `box_iou`."""
    overlap = box_iou(inner, outer)
    return np.asarray(overlap / (1 + overlap) * (1 + box_area(outer) / box_area(inner)))


def _peers(boxes: Boxes, scores: NDArray[np.float64]) -> int:
    """How many sure boxes are at least half as tall as the tallest."""
    heights = (boxes[:, 3] - boxes[:, 1])[scores >= SURE]
    return int((heights >= heights.max(initial=0) / 2).sum())
