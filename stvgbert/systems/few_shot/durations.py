"""How long a sentence's events last, which a step's own features cannot tell."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, softmax

from stvgbert.systems.zero_shot.motion import Series

USUAL_SPREAD, USUAL_LABELS = 0.4, 2
"""A few labels understate the spread of log durations, so this many imagined ones have this one."""
WHOLE_SHARE = 0.9
"""A span that covers this much of its track tells how long someone was in view, and no more."""
STEP_WEIGHT = 0.3
"""Neighbouring steps repeat each other's evidence, so each logit counts for this much."""
QUANTILES = ndtri((np.arange(32) + 0.5) / 32)


def fit_duration(spans: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """The mean and spread of log seconds, or NaN. Each span is its seconds and its track's."""
    if len(spans) < 2 or np.median([own / whole for own, whole in spans]) >= WHOLE_SHARE:
        return np.nan, np.nan
    logs = np.log([own for own, _ in spans])
    squares = len(logs) * logs.var() + USUAL_LABELS * USUAL_SPREAD**2
    return float(logs.mean()), float(np.sqrt(squares / (len(logs) + USUAL_LABELS - 1)))


def chances_given_duration(
    logits: Series, seconds: Series, duration: NDArray[np.float32]
) -> Series:
    """Each step's probability of lying in the span, if that is one run of about this duration."""
    count, (mean, spread) = len(logits), duration
    step = max(seconds[-1] - seconds[0], 1e-3) / max(count - 1, 1)
    lengths = (np.exp(mean + spread * QUANTILES) / step).round().clip(1, count).astype(int)
    starts = np.concatenate([np.arange(count - length + 1) for length in lengths])
    stops = starts + np.repeat(lengths, count - lengths + 1)
    sums = np.append(0, np.cumsum(logits))
    shares = softmax(STEP_WEIGHT * (sums[stops] - sums[starts]))
    changes = np.bincount(starts, shares, count + 1) - np.bincount(stops, shares, count + 1)
    return np.cumsum(changes)[:-1].clip(0, 1)
