"""How accuracy grows with the number of labels, by cross-validation over recordings."""

from collections.abc import Sequence
from statistics import mean
from typing import Any

import numpy as np

from stvgbert.datasets.records import Record
from stvgbert.evaluation.metrics import score
from stvgbert.systems.few_shot.cross_validation import answers, partitions
from stvgbert.systems.few_shot.examples import Example
from stvgbert.systems.few_shot.settings import FewShotSettings
from stvgbert.systems.few_shot.training import at_most, train
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder

SHARES = (0, 0.25, 0.5, 1)
"""Of the labels outside a fold."""
MAX_ANSWERED = 30
"""Of each fold's examples. More would make retraining slow, and the curve little steadier."""
FIGURES = ("n", "m_viou", "m_tiou", "false_alarms")


def learning_curve(
    examples: Sequence[Example], zero_shot: ZeroShotGrounder, settings: FewShotSettings
) -> list[dict[str, Any]]:
    """Points with the mean number of `labels` trained on, and FIGURES. Empty for one recording."""
    folds = []
    for taught, held_out in partitions(examples, settings.folds):
        # Labels come a video at a time, and so does the curve.
        videos = sorted({example.records[0].video for example in taught})
        turn = dict(zip(videos, np.random.default_rng(0).permutation(len(videos)), strict=True))
        taught.sort(key=lambda example: turn[example.records[0].video])
        folds.append((taught, at_most(held_out, MAX_ANSWERED)))
    truth = _labels([example for _, held_out in folds for example in held_out])
    if len(folds) < 2 or not any(label.span for label in truth):
        return []
    points: dict[int, dict[str, Any]] = {}
    for share in SHARES:
        parts = [taught[: int(np.ceil(share * len(taught)))] for taught, _ in folds]
        count = round(mean(sum(len(example.records) for example in part) for part in parts))
        answered = [
            answer
            for part, (_, held_out) in zip(parts, folds, strict=True)
            for answer in answers(held_out, train(part, settings).learned, zero_shot)
        ]
        figures = score(truth, answered)
        points[count] = {"labels": count} | {key: figures[key] for key in FIGURES if key in figures}
    return list(points.values())


def _labels(examples: Sequence[Example]) -> list[Record]:
    return [record for example in examples for record in example.records if record.is_label]
