"""What the validation split decides: which epoch is kept, and the score that means no match."""

from collections.abc import Sequence

import numpy as np
import torch

from stvgbert.datasets.records import Record
from stvgbert.evaluation.metrics import score_sentences
from stvgbert.nn.device import autocast
from stvgbert.training.task import Task

MAX_BORROWED = 200
"""The most absent labels that are taken from training, when validation has none."""


def answer(task: Task, labels: Sequence[Record], device: torch.device) -> list[Record]:
    """The network's answer to each label's query."""
    task.network.eval()
    queries = [label.unanswered() for label in labels]
    with torch.no_grad(), autocast(device):
        tubes = task.predict(queries, device)
    return [query.answered(tube) for query, tube in zip(queries, tubes, strict=True)]


def sentence_scores(truth: Sequence[Record], answers: list[Record]) -> tuple[list[float], float]:
    """Each sentence's vIoU and the mean tIoU, in percent. Without any boxes, tIoU stands in."""
    scores = score_sentences(truth, answers).values()
    tious = [100 * one.tiou for one in scores]
    vious = [100 * one.viou for one in scores if one.viou is not None]
    return vious or tious, float(np.mean(tious))


def is_clearly_worse(scores: Sequence[float], than: Sequence[float]) -> bool:
    """By more than one standard error of the paired difference.

    A few validation sentences favour some epoch by luck, and the later one is the safer choice.
    """
    losses = np.subtract(than, scores)
    return bool(losses.mean() > losses.std() / np.sqrt(max(len(losses) - 1, 1)))


def absence_threshold(
    task: Task, validation: Sequence[Record], device: torch.device
) -> float | None:
    """None if no label says absent: such a model has never seen a miss, and always answers."""
    trained_on = map(task.examples.record, range(len(task.examples)))
    absent = [one for one in validation if one.absent]
    absent = absent or [one for one in trained_on if one.absent][:MAX_BORROWED]
    if not absent:
        return None
    present = [one for one in validation if one.span]
    scores = [one.score or 0.0 for one in answer(task, [*present, *absent], device)]
    return parting_score(scores[: len(present)], scores[len(present) :])


def parting_score(present: Sequence[float], absent: Sequence[float]) -> float:
    """The lowest threshold with the least sum of miss rate and false-alarm rate."""
    scores = np.unique([*present, *absent])
    thresholds = np.concatenate([[0], (scores[1:] + scores[:-1]) / 2])
    misses = np.searchsorted(np.sort(present), thresholds) / len(present)
    false_alarms = 1 - np.searchsorted(np.sort(absent), thresholds) / len(absent)
    return float(thresholds[np.argmin(misses + false_alarms)])
