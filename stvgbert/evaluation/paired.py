"""One model's lead over another on the same sentences, with an interval by recording.

The interval inverts the sign-flip permutation test. If two models are equal, either is as likely
to win a given recording, so the test keeps its level however few the recordings are. A bootstrap
does not.
"""

from dataclasses import dataclass
from math import ceil, inf
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

MIN_RECORDINGS = 5
LEVEL = 2.0**-MIN_RECORDINGS
"""The chance, on each side, that the interval misses the true lead: the least that five allow."""
MAX_ENUMERATED = 12
"""With more recordings than this, 2 ** 12 of their subsets are drawn at random."""
POWER = 0.8


@dataclass(frozen=True)
class Lead:
    points: float
    """The mean difference over the sentences."""
    low: float
    high: float
    """Both ends are infinite with fewer than `MIN_RECORDINGS`."""
    recordings: int
    standard_error: float

    def __str__(self) -> str:
        if self.low == -inf:
            return f"{self.points:+.2f} points"
        interval = f"{1 - 2 * LEVEL:.0%} interval {self.low:+.2f} to {self.high:+.2f}"
        return f"{self.points:+.2f} points ({interval})"

    def more_recordings_to_show(self, points: float) -> int:
        """About how many more would show a true lead of `points`, with probability `POWER`."""
        errors = NormalDist().inv_cdf(1 - LEVEL) + NormalDist().inv_cdf(POWER)
        needed = ceil(self.recordings * (errors * self.standard_error / points) ** 2)
        return max(max(needed, MIN_RECORDINGS) - self.recordings, 1)


def paired_lead(differences: ArrayLike, recordings: ArrayLike) -> Lead:
    """From each sentence's difference in score, and the recording that the sentence belongs to."""
    owners = np.unique(recordings, return_inverse=True)[1]
    totals, counts = np.bincount(owners, differences), np.bincount(owners)
    points, number = totals.sum() / counts.sum(), len(counts)
    # Flipping a subset's signs raises the total exactly when that subset's mean is below the
    # supposed lead. So the interval's ends are order statistics of the subsets' means.
    subsets = _nonempty_subsets(number)
    means = np.sort((subsets @ totals) / (subsets @ counts))
    rank = int(LEVEL * (len(means) + 1))
    low, high = (means[rank - 1], means[-rank]) if rank else (-inf, inf)
    variance = ((totals - points * counts) ** 2).sum() * number / max(number - 1, 1)
    return Lead(float(points), float(low), float(high), number, variance**0.5 / counts.sum())


def _nonempty_subsets(number: int) -> NDArray[np.int64]:
    """(subsets, number), where 1 marks a member. Seeded, so that a decision repeats."""
    if number <= MAX_ENUMERATED:
        return (np.arange(1, 2**number)[:, None] >> np.arange(number)) & 1
    drawn = np.random.default_rng(0).integers(0, 2, (2**MAX_ENUMERATED - 1, number))
    return np.compress(drawn.any(axis=1), drawn, axis=0)
