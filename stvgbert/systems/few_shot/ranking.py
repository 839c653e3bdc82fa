"""Zero-shot's ranking, with the learned terms added to its logits and its boxes."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from stvgbert.index.tracks import IndexedTrack
from stvgbert.systems.few_shot import features
from stvgbert.systems.few_shot.durations import chances_given_duration
from stvgbert.systems.few_shot.learned import BOXES, WHEN, WHO, Learned
from stvgbert.systems.zero_shot.motion import Series
from stvgbert.systems.zero_shot.question import Question
from stvgbert.systems.zero_shot.ranking import Candidate, Ranker
from stvgbert.systems.zero_shot.timeline import Timeline
from stvgbert.systems.zero_shot.window import best_window

EVIDENCE = "labels"
"""The name under which `--explain` lists the learned part of a logit."""


class FewShotRanker(Ranker):
    def __init__(self, prior: Ranker, learned: Learned) -> None:
        vars(self).update(vars(prior))
        self.learned = learned

    def rough_logit(self, question: Question, track: IndexedTrack, seconds: float) -> float:
        prior = super().rough_logit(question, track, seconds)
        return prior + self._who(question, track, prior, self._mixture(question, track))

    def judge(self, timeline: Timeline) -> Candidate:
        found, question, track = super().judge(timeline), timeline.question, timeline.track
        mixture, terms = self._mixture(question, track), self.learned.terms
        if not mixture.any():
            return found
        if WHEN in terms:
            prior = step_logits(found)
            steps = features.step_features(track, len(question.caption.vector), prior)
            chances = self._chances(track, prior + terms[WHEN](steps, mixture)[:, 0], mixture)
            found = replace(found, chances=chances, window=best_window(chances))
        if BOXES in terms:
            offsets = terms[BOXES](features.box_features(track), mixture)
            found = replace(found, boxes=features.offset_boxes(found.boxes, offsets))
        added = self._who(question, track, found.logit, mixture)
        total, evidence = found.logit + added, found.evidence | {EVIDENCE: added}
        return replace(found, evidence=evidence, logit=total, score=self.weights.score(total))

    def most_from_crops(self, question: Question) -> float:
        return np.inf  # What was learned may rest on the crops alone.

    def _mixture(self, question: Question, track: IndexedTrack) -> NDArray[np.float32]:
        if not (scope := self.learned.scope):
            return np.zeros(0, np.float32)
        return scope.mixture(question) * scope.familiarity(track)

    def _chances(self, track: IndexedTrack, logits: Series, mixture: NDArray[np.float32]) -> Series:
        """The nearest labelled sentence's duration applies as far as that sentence does."""
        nearest, chances = mixture[:-1].argmax(), np.asarray(expit(logits))
        if np.isnan(duration := self.learned.durations[nearest]).any():
            return chances
        timed = chances_given_duration(logits, track.seconds, duration)
        return np.asarray(chances + mixture[nearest] * (timed - chances))

    def _who(
        self, question: Question, track: IndexedTrack, prior: float, mixture: NDArray[np.float32]
    ) -> float:
        if WHO not in self.learned.terms or not mixture.any():
            return 0.0
        row = features.track_features(track, len(question.caption.vector), prior)
        return float(self.learned.terms[WHO](row, mixture)[0, 0])


def step_logits(candidate: Candidate) -> NDArray[np.float64]:
    return np.asarray(logit(candidate.chances.clip(1e-3, 1 - 1e-3)))
