"""How far the labels reach: how like the labelled sentences and footage a question is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stvgbert.index.tracks import IndexedTrack
from stvgbert.systems.zero_shot.question import Question
from stvgbert.vectors import Vectors, unit

MAX_SENTENCES, MAX_LOOKS = 96, 512
"""Only this many of the labelled sentences and tracks are kept, to bound a model's size."""
UNRELATED_SENTENCES = 0.5
"""The cosine at which two sentences share nothing of what was learned for each alone."""
SENTENCE_REACH = (0.33, 0.5)
LOOKS_REACH = (0.15, 0.3)
"""The least and the most that a reach may be, as cosine distances."""
FADED = 1.5
"""At this many reaches from the nearest label, nothing that was learned applies."""


@dataclass(frozen=True, eq=False)
class Scope:
    sentences: Vectors
    looks: Vectors
    """The mean embeddings of the tracks in the labelled footage. Both are of unit length."""
    reaches: NDArray[np.float32]
    """For sentences and for looks: how far a new one of the same kind lies from the nearest."""

    @classmethod
    def of(
        cls, questions: Sequence[Question], tracks: Sequence[tuple[IndexedTrack, object]]
    ) -> Self:
        """Each track comes with its recording."""
        sentences = np.unique([_meaning(question) for question in questions], axis=0)
        shown = [(track, recording) for track, recording in tracks if len(track.embeddings)]
        shown = shown[:: 1 + len(shown) // (4 * MAX_LOOKS)]
        looks = np.reshape([_looks(track) for track, _ in shown], (-1, sentences.shape[1]))
        numbers: dict[object, int] = {}
        recordings = np.array([numbers.setdefault(one, len(numbers)) for _, one in shown])
        sentences = _representatives(sentences, MAX_SENTENCES)
        reaches = [
            _reach(sentences, np.arange(len(sentences)), SENTENCE_REACH, SENTENCE_REACH[0]),
            _reach(looks, recordings, LOOKS_REACH, LOOKS_REACH[1]),
        ]
        looks = _representatives(looks.astype(np.float32), MAX_LOOKS)
        return cls(sentences, looks, np.array(reaches, np.float32))

    def mixture(self, question: Question) -> NDArray[np.float32]:
        """How much of each labelled sentence's weights applies, and then of the shared ones.

        The shared weights hold what is true of all the labels, such as how boxes are drawn.
        """
        cosines = self.sentences @ _meaning(question)
        own = ((cosines - UNRELATED_SENTENCES) / (1 - UNRELATED_SENTENCES)).clip(0)
        own /= max(1.0, float(np.linalg.norm(own)))
        return np.append(own, _fade(cosines.max(), self.reaches[0])).astype(np.float32)

    def familiarity(self, track: IndexedTrack) -> float:
        """1 for a track like those in the labelled footage, or with no crop to tell by."""
        if not (len(track.embeddings) and len(self.looks)):
            return 1.0
        return _fade((self.looks @ _looks(track)).max(), self.reaches[1])


def _meaning(question: Question) -> Vectors:
    """All captions point much the same way, so the everyday ones' mean is taken out."""
    return unit(question.caption.vector - question.caption.rivals.mean(0))


def _looks(track: IndexedTrack) -> Vectors:
    return unit(track.embeddings.mean(0))


def _fade(cosine: float, reach: float) -> float:
    return float(np.clip((FADED - (1 - cosine) / reach) / (FADED - 1), 0, 1))


def _reach(
    vectors: Vectors, groups: NDArray[np.int64], limits: tuple[float, float], alone: float
) -> float:
    """The distance within which nine in ten have a neighbour from another group."""
    if len(set(groups)) < 2:
        return alone
    nearest = np.where(groups[:, None] == groups, -1, vectors @ vectors.T).max(1)
    return float(np.clip(np.percentile(1 - nearest, 90), *limits))


def _representatives(vectors: Vectors, limit: int) -> Vectors:
    """Farthest-point sampling, so that a rare kind is kept as surely as a common one."""
    if len(vectors) <= limit:
        return vectors
    chosen, nearest = [0], vectors @ vectors[0]
    while len(chosen) < limit:
        chosen.append(int(nearest.argmin()))
        nearest = np.maximum(nearest, vectors @ vectors[chosen[-1]])
    return vectors[chosen]
