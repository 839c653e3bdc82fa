"""Whether a system tells sentences that fit their video from those that fit nothing in it."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import NamedTuple, Self

import numpy as np

from stvgbert.datasets.records import Record


class Verdict(NamedTuple):
    """What a prediction says about whether the target is there at all."""

    found: bool
    score: float

    @classmethod
    def of(cls, prediction: Record) -> Self:
        """With no stated score, a tube ranks above every score and an empty answer below."""
        found = prediction.span not in (None, (0, 0))
        return cls.certain(found) if prediction.score is None else cls(found, prediction.score)

    @classmethod
    def certain(cls, found: bool) -> Self:
        return cls(found, inf if found else -inf)


def presence(labels: Sequence[Record], verdicts: Mapping[str, Verdict]) -> dict[str, float]:
    """False alarms and misses in percent, and the AUROC from 0 to 1. Empty without absent truth."""
    absent = np.array([bool(label.absent) for label in labels], dtype=bool)
    if not absent.any():
        return {}
    # A missing prediction counts as wrong, so that leaving one out never improves a figure.
    given = [verdicts.get(label.id, Verdict.certain(bool(label.absent))) for label in labels]
    found = np.array([verdict.found for verdict in given])
    result = {
        "n_absent": int(absent.sum()),
        "missing_absent": sum(label.id not in verdicts for label in labels if label.absent),
        "false_alarms": round(100 * float(found[absent].mean()), 2),
    }
    if not absent.all():
        from sklearn.metrics import roc_auc_score  # Slow to import, and seldom needed.

        # Only the order of the scores matters, and scikit-learn refuses infinite ones.
        ranks = np.unique([verdict.score for verdict in given], return_inverse=True)[1]
        result["misses"] = round(100 * float((~found[~absent]).mean()), 2)
        result["presence_auroc"] = round(float(roc_auc_score(~absent, ranks)), 4)
    return result
