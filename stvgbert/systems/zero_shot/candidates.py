"""Every thing of one kind in a video, with all that a sentence may ask about it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stvgbert.proposals.cleanup import smooth
from stvgbert.proposals.colours import BOTTOM, TOP, Region, region_shares
from stvgbert.proposals.kalman import centre_and_size
from stvgbert.proposals.track import Track
from stvgbert.systems.zero_shot.analysis import Analysis, Scene
from stvgbert.systems.zero_shot.detector import Vectors
from stvgbert.systems.zero_shot.following import TRACKING, Follower, appearance, share_inside, unit
from stvgbert.systems.zero_shot.stitching import stitch
from stvgbert.tube import Boxes, Indices, Span
from stvgbert.video.sampling import samples_in

REGIONS: dict[str, Region] = {
    "head": (0.35, 0.02, 0.65, 0.12),
    "top": TOP,
    "bottom": BOTTOM,
    "whole": (0.2, 0.2, 0.8, 0.8),
}
MISSED_SECONDS = 1.0
EDGE = 0.03
"""Of the picture's width."""


@dataclass(frozen=True, eq=False)
class Candidate:
    track: Track
    span: Span
    """While it is in view."""
    vector: Vectors
    """(D,): its mean logit for a text is the dot product with the text's vector."""
    colours: dict[str, NDArray[np.float32]]
    """For each of REGIONS, the share of each of COLOURS."""
    frames: Indices
    """Every sampled frame from its first to its last, seen or hidden."""
    path: NDArray[np.float64]
    """(frames, 3): the way come so far, rightwards and downwards in its own sizes and nearer in
    log size, with the camera's own motion taken out."""

    def within(self, bounds: Span) -> Self | None:
        """The part inside `bounds`, if any. What it looks like is still judged from the whole."""
        span = max(self.span[0], bounds[0]), min(self.span[1], bounds[1])
        if span[0] >= span[1]:
            return None
        part = samples_in(self.frames, span)
        track = self.track[samples_in(self.track.frames, span)]
        return replace(self, track=track, span=span, frames=self.frames[part], path=self.path[part])


def find_candidates(analysis: Analysis, kind: Vectors, min_confidence: float) -> list[Candidate]:
    follower = Follower(analysis, kind)
    if follower.good_score < min_confidence:
        return []
    return [found for scene in analysis.scenes for found in _in_scene(follower, scene)]


def _in_scene(follower: Follower, scene: Scene) -> list[Candidate]:
    crowded = follower.is_crowded(scene)
    tracks = follower.tracks(scene, crowded)
    if not tracks:
        return []
    (weights, looks, vectors, colours), cameras = _measure(follower, scene, tracks)
    sampled = scene.sampled
    candidates = []
    for group in stitch(tracks, unit(looks), crowded):
        track = smooth(Track.concatenate(*(tracks[i] for i in group)), TRACKING.smoothing_seconds)
        first, last = np.searchsorted(sampled, track.frames[[0, -1]])
        frames, weight = sampled[first : last + 1], weights[group].sum()
        shares = colours[group].sum(0).reshape(len(REGIONS), -1) / weight
        candidates.append(
            Candidate(
                track,
                _in_view(track, scene, follower.analysis),
                vectors[group].sum(0) / weight,
                dict(zip(REGIONS, shares, strict=True)),
                frames,
                _path(track.boxes_at(frames), cameras[first + 1 : last + 1]),
            )
        )
    return candidates


def _in_view(track: Track, scene: Scene, analysis: Analysis) -> Span:
    """Nothing vanishes in mid-picture: lost there near an end of the scene, it was missed."""
    span = np.array(track.span(scene.sampled, scene.span))
    times, ends = analysis.video.times, track.boxes[[0, -1]]
    missed = np.abs(times[span] - times[list(scene.span)])
    brief = missed <= min(MISSED_SECONDS, track.seconds[-1] - track.seconds[0])
    sides = ends[:, [0, 2]] / analysis.size[1]
    inside = (np.minimum(sides, 1 - sides) > EDGE).all(1)
    start, end = np.where(brief & inside, scene.span, span).tolist()
    return start, end


def _measure(
    follower: Follower, scene: Scene, tracks: list[Track]
) -> tuple[list[NDArray[np.float32]], NDArray[np.float64]]:
    """Each track's weight, and weighted sums of its looks, vectors and colours; and the cameras."""
    owners = np.full(max(track.detections.max() for track in tracks) + 1, -1)
    for index, track in enumerate(tracks):
        owners[track.detections] = index
    totals: list[NDArray[np.float32]] = []
    cameras, done = [], 0
    for glimpse, scores in follower.detections(scene):
        cameras.append(glimpse.camera)
        owner, done = owners[done : done + len(scores)], done + len(scores)
        seen = np.flatnonzero(owner >= 0)
        if not len(seen):
            continue
        picture, boxes = glimpse.picture(), glimpse.boxes
        colours = np.hstack([region_shares(picture, boxes, part) for part in REGIONS.values()])
        ones = np.ones((len(boxes), 1), np.float32)
        parts = [ones, appearance(glimpse, picture), glimpse.vectors, colours]
        totals = totals or [np.zeros((len(tracks), part.shape[1]), np.float32) for part in parts]
        weights = (scores * _clearness(boxes, scores))[seen, None]
        for total, part in zip(totals, parts, strict=True):
            total[owner[seen]] += weights * part[seen]
    return totals, np.array(cameras)


def _clearness(boxes: Boxes, scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Low for a box that shows someone else too."""
    covered = share_inside(boxes[:, None], boxes[None]) * (scores >= TRACKING.start_score)
    np.fill_diagonal(covered, 0)
    return np.asarray((1 - covered.max(1)).clip(0.2) ** 2)


def _path(boxes: Boxes, cameras: NDArray[np.float64]) -> NDArray[np.float64]:
    centres, sizes = np.split(centre_and_size(boxes), 2, axis=1)
    carried = np.einsum("nij,nj->ni", cameras[:, :, :2], centres[:-1]) + cameras[:, :, 2]
    across = (centres[1:] - carried) / sizes[1:].max(1, keepdims=True)
    zoom = np.hypot(cameras[:, 0, 0], cameras[:, 1, 0])
    nearer = np.log(sizes[1:, 1] / sizes[:-1, 1] / zoom)
    return np.vstack([np.zeros(3), np.column_stack([across, nearer]).cumsum(0)])
