"""Means over sentences, with bootstrap intervals by recording."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stvgbert.datasets.recordings import recordings
from stvgbert.datasets.records import Kind, Record
from stvgbert.evaluation.metrics import THRESHOLDS, SentenceScore

MEASURES = {
    "m_viou": "m_vIoU",
    **{f"viou@{level}": f"vIoU@{level}" for level in THRESHOLDS},
    "m_tiou": "m_tIoU",
}
"""Each one's key in a metrics file, and its name in the papers."""
KINDS: tuple[str, ...] = get_args(Kind)
RESAMPLES = 2000
CONFIDENCE = 95
MAX_DRAWN = 2000
"""More recordings than this are drawn in this many bundles, which bounds the time and the memory.

Bundles of independent recordings are independent too, so the interval keeps its meaning.
"""

Values = NDArray[np.float64]
"""(sentences, MEASURES) in percent. NaN where the truth has no boxes."""
Estimate = dict[str, Any]
"""As in a metrics file: `n` and the means. `intervals` has [low, high] under each mean's key."""


def values_of(scores: Iterable[SentenceScore]) -> Values:
    viou, tiou = np.array([(one.viou, one.tiou) for one in scores], dtype=float).T
    above = [np.where(np.isnan(viou), np.nan, viou > level) for level in THRESHOLDS]
    return 100 * np.stack([viou, *above, tiou], axis=1)


def leading(figures: Mapping[str, Any]) -> str:
    """The measure to judge by. Truth without boxes has no vIoU."""
    return "m_viou" if "m_viou" in figures else "m_tiou"


def estimate(truth: Sequence[Record], values: Values, chosen: ArrayLike = True) -> Estimate:
    """Over the sentences that the mask `chosen` marks. One recording gives no interval."""
    mask = np.broadcast_to(chosen, len(truth))
    numbers = np.zeros(len(truth), int)
    for number, members in enumerate(recordings(truth, {})):
        numbers[members] = number
    result: Estimate = {"n": int(mask.sum())}
    intervals = {}
    for key, column in zip(MEASURES, values.T, strict=True):
        known = mask & ~np.isnan(column)
        if not known.any():
            continue
        result[key] = round(float(column[known].mean()), 2)
        # Sentences about one recording succeed and fail together, so whole recordings are drawn.
        units = np.unique(numbers[known], return_inverse=True)[1] % MAX_DRAWN
        totals, counts = np.bincount(units, column[known]), np.bincount(units)
        if len(counts) > 1:
            draws, tail = _draws(len(counts)), (100 - CONFIDENCE) / 2
            means = (draws @ totals) / (draws @ counts)
            intervals[key] = np.percentile(means, [tail, 100 - tail]).round(2).tolist()
    return result | {"intervals": intervals}


def estimate_by_kind(truth: Sequence[Record], values: Values) -> Estimate:
    """Over all sentences, and under its name for each kind that is stated."""
    masks = {kind: [record.kind == kind for record in truth] for kind in KINDS}
    kinds = {kind: estimate(truth, values, mask) for kind, mask in masks.items() if any(mask)}
    return estimate(truth, values) | kinds


@lru_cache(maxsize=4)
def _draws(units: int) -> NDArray[np.uint8]:
    """How often each unit is drawn (RESAMPLES, units). Seeded, so that reports repeat."""
    shares = np.full(units, 1 / units)
    return np.random.default_rng(0).multinomial(units, shares, RESAMPLES).astype(np.uint8)
