"""Whether labels belong to their videos, as far as a model's held-out answers can show.

Labels that are attached to the wrong videos still teach where and when targets usually are, and
how large their boxes are drawn. A model that learns only this can beat one that looks at the video.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stvgbert.datasets.records import Record
from stvgbert.evaluation.paired import LEVEL, MIN_RECORDINGS
from stvgbert.tube import box_iou

SHUFFLES = 2000
MAX_SENTENCES = 500
ALIKE = 0.5
"""Labels that overlap each other this much, on average, would stay right if they were shuffled."""


def beats_shuffled_labels(truth: Sequence[Record], answers: Sequence[Record]) -> bool:
    """A permutation test: do the answers fit their own labels better than other sentences' labels?

    True also where shuffling could make no difference. `answers` is in the order of `truth`.
    """
    rng = np.random.default_rng(0)
    present = rng.permutation([at for at, label in enumerate(truth) if label.span])[:MAX_SENTENCES]
    if (count := len(present)) < MIN_RECORDINGS:
        return True
    labels = np.array([_outline(truth[at], truth[at]) for at in present])
    if _overlaps(labels, labels)[~np.eye(count, dtype=bool)].mean() >= ALIKE:
        return True
    fits = _overlaps(np.array([_outline(answers[at], truth[at]) for at in present]), labels)
    own = np.arange(count)
    shuffled = fits[own, rng.permuted(np.tile(own, (SHUFFLES, 1)), axis=1)].sum(axis=1)
    as_good = np.count_nonzero(shuffled >= fits.trace() - 1e-9)
    return bool((as_good + 1) / (SHUFFLES + 1) <= LEVEL)


def _outline(record: Record, label: Record) -> list[float]:
    """The span and the mean box, as shares of the label's video, so that any two can be compared.

    The span is written as a box of height 1. Without boxes, the mean box is NaN.
    """
    start, end = np.divide(record.span or (0, 0), label.frame_count or 1)
    if record.boxes is None or not len(record.boxes):
        return [start, 0, end, 1, *[np.nan] * 4]
    size = [label.width or 1, label.height or 1] * 2
    return [start, 0, end, 1, *record.boxes.mean(axis=0) / size]


def _overlaps(answers: NDArray[np.float64], labels: NDArray[np.float64]) -> NDArray[np.float64]:
    """(answers, labels): tIoU, times the IoU of the mean boxes where the label has boxes."""
    in_time = box_iou(answers[:, None, :4], labels[None, :, :4])
    in_space = box_iou(answers[:, None, 4:], labels[None, :, 4:])
    return in_time * np.where(np.isnan(labels[:, 4]), 1, in_space)
