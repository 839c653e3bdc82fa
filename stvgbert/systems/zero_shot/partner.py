"""How near a track is to the other thing that the sentence names."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from stvgbert.index.tracks import IndexedTrack
from stvgbert.systems.zero_shot.colour_match import colour_evidence
from stvgbert.systems.zero_shot.motion import place_fit
from stvgbert.systems.zero_shot.question import Question
from stvgbert.tube import Indices, Span, box_area, box_iou
from stvgbert.vectors import Vectors

SAME_THING_IOU = 0.7
SURE_SCORE = 0.1
"""A partner counts for less if it scores under this, or under half of the video's best."""
MIN_BELIEF = 0.15


def partner_beliefs(names: Vectors, vectors: Vectors) -> NDArray[np.float64]:
    """From 0 to 1, how surely each of a video's tracks is the kind of thing with these names."""
    scores = expit((vectors @ names.T).max(1))
    return np.asarray((scores / max(SURE_SCORE, scores.max() / 2)).clip(max=1))


class PartnerProximity:
    def __init__(self, question: Question, tracks: Sequence[IndexedTrack]) -> None:
        self.partners: list[tuple[IndexedTrack, float]] = []
        partner, place = question.description.partner, question.description.partner_place
        if question.partner is None or partner is None or not tracks:
            return
        beliefs = partner_beliefs(question.partner, np.array([track.vector for track in tracks]))
        likely = np.flatnonzero(beliefs > MIN_BELIEF).tolist()
        fits = np.array([
            colour_evidence(tracks[index].colours, partner) + place_fit(place, tracks[index].boxes)
            for index in likely
        ])  # fmt: skip
        beliefs = beliefs[likely] * np.exp(fits - fits.max(initial=-np.inf))
        self.partners = [
            (tracks[index], belief)
            for index, belief in zip(likely, beliefs, strict=True)
            if belief > MIN_BELIEF
        ]

    @cached_property
    def likely_spans(self) -> list[Span]:
        """When each partner that is more likely than not was in view."""
        return [track.span for track, belief in self.partners if belief > 0.5]

    def is_in_view(self, frames: Indices) -> NDArray[np.bool_]:
        """Whether a likely partner was detected anywhere in the picture on each frame."""
        spans = np.reshape(self.likely_spans, (-1, 2))
        started, ended = (np.searchsorted(np.sort(side), frames, "right") for side in spans.T)
        return np.asarray(started > ended)

    def nearest(self, track: IndexedTrack) -> tuple[NDArray[np.float64], IndexedTrack | None]:
        """On each step, 1 when it touches a sure partner, falling to 0 with distance; and the
        partner that it is most with."""
        nearness, main, most = np.zeros(len(track.frames)), None, 0.0
        for other, belief in self.partners:
            if other.span[0] >= track.span[1] or track.span[0] >= other.span[1]:
                continue
            _, ours, theirs = np.intersect1d(track.frames, other.frames, True, return_indices=True)
            own, others = track.boxes[ours], other.boxes[theirs]
            gaps = np.maximum(own[:, :2] - others[:, 2:], others[:, :2] - own[:, 2:]).clip(0)
            size = np.sqrt(np.maximum(box_area(own), box_area(others)))
            near = belief * np.exp(-3 * np.linalg.norm(gaps, axis=-1) / size)
            near *= box_iou(own, others) < SAME_THING_IOU
            nearness[ours] = np.maximum(nearness[ours], near)
            if near.sum() > most:
                main, most = other, near.sum()
        return nearness, main
