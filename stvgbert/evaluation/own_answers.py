"""Labels that are a model's own answer, because a person accepted its hit unchanged."""

from collections.abc import Sequence

from stvgbert.datasets.records import Record
from stvgbert.evaluation.metrics import score_sentences

UNCHANGED = 0.98
"""The overlap that counts as equal. Labelling tools round the boxes that pass through them."""


def own_answers(truth: Sequence[Record], answers: Sequence[Record], protocol: str) -> set[str]:
    """The ids of the labels that began as predictions and still equal these answers."""
    predicted = [label for label in truth if label.reviewed or label.score is not None]
    return {
        name
        for name, one in score_sentences(predicted, answers, protocol).items()
        if (one.tiou if one.viou is None else one.viou) >= UNCHANGED
    }
