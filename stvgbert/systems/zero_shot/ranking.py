"""Choosing each track's window of time, and weighing the evidence that it is the one meant."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import expit, logit

from stvgbert.index.entry import VideoIndex
from stvgbert.index.tracks import IndexedTrack
from stvgbert.systems.zero_shot.evidence import (
    Evidence,
    action_evidence,
    clear_crop_evidence,
    crop_evidence,
    track_evidence,
    window_evidence,
)
from stvgbert.systems.zero_shot.motion import Series
from stvgbert.systems.zero_shot.partner import PartnerProximity
from stvgbert.systems.zero_shot.question import Question
from stvgbert.systems.zero_shot.timeline import Timeline
from stvgbert.systems.zero_shot.weights import Weights, weighted_sum
from stvgbert.systems.zero_shot.window import best_window
from stvgbert.tube import Boxes, Span, Tube, box_area, box_iou, intersection_over_area
from stvgbert.video.sampling import span_of

SHORTLIST = 24
"""Beyond those asked for, this many of a video's tracks are scored in full."""
FIRST_ENCODED = 2
SAME_OBJECT_IOU = 0.5
PART_INSIDE, PART_LEAD = 0.9, 3.0
"""A thing this far inside another, and leading it by fewer logits than this, is a part of it."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A track, within a window of time."""

    track: IndexedTrack
    chances: Series
    """Each step's probability of lying in the span."""
    window: slice
    boxes: Boxes
    """On each of the track's steps, as shares of the picture."""
    evidence: Evidence
    logit: float
    score: float

    @property
    def span(self) -> Span:
        return span_of(self.track.frames, self.window.start, self.window.stop - 1, self.track.span)

    def tube(self, index: VideoIndex) -> Tube:
        boxes = self.boxes * np.tile([index.width, index.height], 2)
        return Tube.interpolate(self.track.frames, boxes, self.span, self.score)


class Segment:
    """The part of a video that a question is asked of."""

    def __init__(self, question: Question, index: VideoIndex, bounds: Span) -> None:
        self.question, self.bounds = question, bounds
        self.seconds = float(index.times[bounds[1]] - index.times[bounds[0]])
        self.tracks = {n: part for n, t in enumerate(index.tracks) if (part := t.within(bounds))}
        """The part of each track that lies in it, by the track's place in the index."""
        self._partners = PartnerProximity(question, list(self.tracks.values()))

    def timeline(self, track: IndexedTrack) -> Timeline:
        return Timeline(self.question, track, self.bounds, self.seconds, self._partners)


class Ranker:
    """Holds nothing of any video or sentence, so several threads may share it."""

    def __init__(self, weights: Weights, min_confidence: float = 0) -> None:
        self.weights, self.min_kind_logit = weights, logit(min_confidence)

    def rank(
        self, question: Question, index: VideoIndex, bounds: Span, top: int
    ) -> list[Candidate]:
        """Up to `top` candidates that show different objects, best first."""
        if index.unencoded():
            self._encode_contenders(question, index, bounds, top)
        timelines = self.timelines(question, index, bounds, top + SHORTLIST)
        return distinct(map(self.judge, timelines), top)

    def timelines(
        self, question: Question, index: VideoIndex, bounds: Span, count: int
    ) -> list[Timeline]:
        """Those of the `count` likeliest tracks, by the evidence that needs no window."""
        segment = Segment(question, index, bounds)
        possible = [track for track in segment.tracks.values() if self.is_possible(question, track)]
        possible.sort(key=lambda track: -self.rough_logit(question, track, segment.seconds))
        return [segment.timeline(track) for track in possible[:count]]

    def is_possible(self, question: Question, track: IndexedTrack) -> bool:
        """Whether the detector is sure enough that it is the kind of thing named."""
        return bool((question.kind @ track.vector).max() >= self.min_kind_logit)

    def rough_logit(self, question: Question, track: IndexedTrack, seconds: float) -> float:
        evidence = track_evidence(question, track, seconds) | crop_evidence(question, track)
        if question.action and len(track.embeddings):
            best = question.action.contrast(track.embeddings).max(keepdims=True)
            evidence |= action_evidence(question, best)
        return float(weighted_sum(self.weights.rank, evidence))

    def judge(self, timeline: Timeline) -> Candidate:
        chances = expit(weighted_sum(self.weights.time, timeline.evidence))
        window, track = best_window(chances), timeline.track
        evidence = window_evidence(timeline, window)
        total = float(weighted_sum(self.weights.rank, evidence))
        score = self.weights.score(total)
        return Candidate(track, chances, window, track.boxes, evidence, total, score)

    def most_from_crops(self, question: Question) -> float:
        """About the most that a track's logit rises once its crops are encoded."""
        if question.description.partner_acts:
            return np.inf  # It is the partner's crops that count.
        return max(0.0, weighted_sum(self.weights.rank, clear_crop_evidence(question)))

    def _encode_contenders(
        self, question: Question, index: VideoIndex, bounds: Span, top: int
    ) -> None:
        """Encode the leading tracks, and then each other one that could still overtake them."""
        segment = Segment(question, index, bounds)
        logits = {n: self.judge(segment.timeline(t)).logit for n, t in segment.tracks.items()}
        leading = sorted(logits, key=lambda number: -logits[number])[: top + FIRST_ENCODED]
        index.encode(leading)
        encoded = (index.tracks[number].within(bounds) for number in leading)
        possible = (track for track in encoded if track and self.is_possible(question, track))
        best = distinct((self.judge(segment.timeline(track)) for track in possible), top)
        bar = best[-1].logit - self.most_from_crops(question) if len(best) == top else -np.inf
        index.encode(number for number, before in logits.items() if before > bar)


def distinct(candidates: Iterable[Candidate], top: int) -> list[Candidate]:
    """The best of one video's candidates, less those that show what a better one shows."""
    return list(islice(each_distinct(candidates), top))


def each_distinct(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Like `distinct`, but compares only as many as are taken."""
    waiting = sorted(candidates, key=lambda one: -one.logit)
    kept: list[Candidate] = []
    for place, candidate in enumerate(waiting):
        # A tail can look more like a bird than the whole bird does. The whole is what is meant.
        rivals = [one for one in waiting[place:] if one.logit > candidate.logit - PART_LEAD]
        whole = max((one for one in rivals if _is_part(candidate, one)), key=_area, default=None)
        if whole:
            candidate = replace(whole, logit=candidate.logit, score=candidate.score)
        if not any(_is_same(candidate, other) or _is_part(candidate, other) for other in kept):
            kept.append(candidate)
            yield candidate


def _is_same(one: Candidate, other: Candidate) -> bool:
    return _mostly(one, other, lambda ours, theirs: box_iou(ours, theirs) > SAME_OBJECT_IOU)


def _is_part(one: Candidate, other: Candidate) -> bool:
    """Never of people, since in a crowd one often stands wholly in front of another."""
    if one is other or one.track.is_person or other.track.is_person:
        return False
    return _mostly(
        one, other, lambda ours, theirs: intersection_over_area(ours, theirs) > PART_INSIDE
    )


def _mostly(one: Candidate, other: Candidate, holds: Callable[[Boxes, Boxes], Any]) -> bool:
    """Whether it holds of the two boxes for most of the first one's window."""
    frames, boxes = one.track.frames[one.window], one.boxes[one.window]
    if frames[-1] < other.track.frames[0] or other.track.frames[-1] < frames[0]:
        return False
    _, ours, theirs = np.intersect1d(frames, other.track.frames, True, return_indices=True)
    return bool(holds(boxes[ours], other.boxes[theirs]).sum() > 0.6 * len(frames))


def _area(candidate: Candidate) -> float:
    return float(box_area(candidate.boxes).mean())
