"""The numbers by which evidence is added up. `python -m benchmarks.accuracy` fits them."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from scipy.special import expit

from stvgbert.files import read_json
from stvgbert.settings import Settings

DEFAULT_FILE = Path(__file__).with_name("weights.json")


class Weights(Settings):
    time: dict[str, float]
    """Log odds that a step lies in the span, for one unit of each kind of a timeline's evidence."""
    rank: dict[str, float]
    """Log odds that a candidate is the one meant, against there being none."""
    slope: float = 1.0
    intercept: float = 0.0
    """These two calibrate the sum under `rank`."""

    def score(self, logit: float) -> float:
        return float(expit(self.slope * logit + self.intercept))


def weighted_sum(weights: Mapping[str, float], evidence: Mapping[str, Any]) -> Any:
    return sum(weights.get(name, 0) * value for name, value in evidence.items())


@cache
def default_weights() -> Weights:
    return Weights.parse(read_json(DEFAULT_FILE), DEFAULT_FILE)
