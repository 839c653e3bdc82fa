"""Scoring the most promising tracks of a shortlist in full, as `ground` would."""

from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stvgbert.index.entry_file import EntryFile
from stvgbert.index.tracks import IndexedTrack
from stvgbert.search.rows import COLUMNS
from stvgbert.search.shortlist import Shortlist, TrackKey, VectorIndex
from stvgbert.systems.zero_shot.partner import MIN_BELIEF, PartnerProximity, partner_beliefs
from stvgbert.systems.zero_shot.question import Question
from stvgbert.systems.zero_shot.ranking import Candidate, Ranker
from stvgbert.systems.zero_shot.timeline import Timeline

ROUNDS = 5
NOISE = 0.2
"""The share of an estimate's error, in variance, that similar rows do not have in common."""
FEW_TRACKS, MOST_PARTNERS = 200, 16
"""Reading every possible partner in a video with more tracks would take too long. There, only the
likeliest of those in view with the track are read, and the video's best, which set the scale."""


class Judge:
    """For one search. It reads only the tracks that it is asked about, and their partners."""

    def __init__(
        self,
        question: Question,
        ranker: Ranker,
        vectors: VectorIndex,
        path_of: Callable[[str], Path],
    ) -> None:
        self.question, self.ranker = question, ranker
        self._entry = entry = lru_cache(maxsize=16)(lambda digest: EntryFile(path_of(digest)))
        self._track = cache(lambda digest, number: entry(digest).track(number))
        names: Any = question.partner
        self._likeliest = cache(lambda digest: vectors.likeliest(digest, names))

    def __call__(self, key: TrackKey) -> Candidate | None:
        entry = self._entry(key[0])
        track = entry.track(key[1])
        if not self.ranker.is_possible(self.question, track):
            return None
        partners = PartnerProximity(self.question, self._possible_partners(key[0], track))
        searched = (0, len(entry.times) - 1), float(entry.times[-1])
        return self.ranker.judge(Timeline(self.question, track, *searched, partners))

    def _possible_partners(self, digest: str, track: IndexedTrack) -> list[IndexedTrack]:
        if (names := self.question.partner) is None:
            return []
        entry = self._entry(digest)
        is_long, numbers = len(entry) > FEW_TRACKS, np.arange(len(entry))
        if is_long:
            starts, ends = entry.spans.T
            meets = (starts < track.span[1]) & (ends > track.span[0])
            meets[self._likeliest(digest)] = True
            numbers = numbers[meets]
        beliefs = partner_beliefs(names, entry.vectors(numbers.tolist()))
        likely = np.argsort(-beliefs, kind="stable")[: (beliefs > MIN_BELIEF).sum()]
        chosen = np.sort(numbers[likely[: MOST_PARTNERS if is_long else None]])
        return [self._track(digest, number) for number in chosen.tolist()]


def judge_likeliest(
    shortlist: Shortlist, judge: Callable[[TrackKey], Candidate | None], count: int
) -> dict[TrackKey, Candidate]:
    """Judge `count` tracks, in rounds. Each round corrects the estimates that choose the next.

    An estimate misses what is not linear, such as a partner or what a few-shot model has learned.
    Similar tracks are misjudged alike, so a Gaussian process on the rows predicts that error.
    """
    keys, estimates = shortlist.keys, shortlist.estimates
    features = _standardised(shortlist.rows) if len(keys) > count else None
    is_open = np.ones(len(keys), bool)
    hopes, judged = estimates, {}
    for _ in range(ROUNDS):
        order = np.flatnonzero(is_open)[np.argsort(-hopes[is_open], kind="stable")]
        for place in sorted(order[: -(-count // ROUNDS)].tolist(), key=keys.__getitem__):
            is_open[place] = False
            if candidate := judge(keys[place]):
                judged[place] = candidate
        if features is not None and judged and (~is_open).sum() < count:
            known = np.array(list(judged))
            errors = np.array([candidate.logit for candidate in judged.values()]) - estimates[known]
            hopes = estimates + _optimistic_errors(features, known, errors)
    return {keys[place]: candidate for place, candidate in judged.items()}


def _standardised(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """Of unit length on average. The named columns count as much as the two long vectors."""
    scaled = (rows - rows.mean(0)) / (rows.std(0) + 1e-3)
    scaled[:, : len(COLUMNS)] *= np.sqrt(rows.shape[1] / len(COLUMNS) - 1)
    return np.asarray(scaled / np.linalg.norm(scaled, axis=1).mean().clip(1e-9))


def _optimistic_errors(
    features: NDArray[np.float32], known: NDArray[np.int64], errors: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Each row's predicted error plus one standard deviation, with a linear kernel."""
    similarity = features @ features[known].T
    gains = similarity @ np.linalg.inv(similarity[known] + NOISE * np.eye(len(known)))
    variances = np.einsum("ij,ij->i", features, features) - (gains * similarity).sum(1)
    return np.asarray(gains @ (errors - errors.mean()) + errors.std() * np.sqrt(variances.clip(0)))
