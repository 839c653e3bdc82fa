"""What each term is trained to do: its rows of features, and its loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit

from stvgbert.systems.few_shot import features
from stvgbert.systems.few_shot.examples import RIGHT, UNKNOWN, WRONG, Example, true_boxes
from stvgbert.systems.few_shot.features import Features
from stvgbert.systems.few_shot.ranking import step_logits
from stvgbert.tube import Indices, box_iou
from stvgbert.video.sampling import samples_in

Values = NDArray[np.float64]

NOBODY_LOGIT = 0.5
"""The logit of answering that nobody fits, which every candidate competes with."""
ALONE_WEIGHT = 0.1
"""Of judging each candidate by itself, which keeps the runners-up's scores low."""
LABEL_WEIGHT = 3.0
"""A label's steps are much alike, so together they count as this many observations."""
TIME_STEPS, BOX_STEPS = 24, 12
"""How many of a track's steps are learned from."""
MIN_BOX_IOU = 0.15
"""Where a track overlaps the label less, it has strayed, and says nothing about drawing."""
BOX_NOISE = 0.1
"""Offsets vary by about this much by chance. Larger errors count by their size, not its square."""


@dataclass(frozen=True, eq=False)
class Problem:
    features: Features
    owners: Indices
    """Each row's place among the examples."""
    loss: Callable[[Values], tuple[Values, Values]]
    """From the term's outputs (rows, outputs) to each row's loss, and the gradient of their sum."""
    outputs: int = 1
    unit: float = 1.0
    """The size of a typical output, by which the pull towards zero is measured."""


def who(examples: Sequence[Example]) -> Problem | None:
    """Cross-entropy over each example's candidates and nobody, who is right if none of them is."""
    rows, places, verdicts = [], [], []
    for place, example in enumerate(examples):
        size = len(example.question.caption.vector)
        for candidate, verdict in zip(example.candidates, example.verdicts, strict=True):
            if verdict != UNKNOWN:
                rows.append(features.track_features(candidate.track, size, candidate.logit))
                places.append(place)
                verdicts.append(verdict)
    if not rows:
        return None
    stacked, owners, signs = _stack(rows), np.array(places), np.array(verdicts)
    is_right, sizes = signs == RIGHT, np.bincount(owners)[owners]
    nobody = np.exp(NOBODY_LOGIT)
    nobody_if_right = nobody * (np.bincount(owners, signs == WRONG)[owners] == sizes)

    def loss(added: Values) -> tuple[Values, Values]:
        logits = (stacked["prior"] + added)[:, 0]
        odds = np.exp(logits.clip(-50, 50))
        everyone = np.bincount(owners, odds)[owners] + nobody
        right = np.bincount(owners, odds * is_right)[owners] + nobody_if_right
        losses = np.log(everyone / right) / sizes - ALONE_WEIGHT * log_expit(signs * logits)
        slopes = odds / everyone - odds * is_right / right
        return losses, (slopes + ALONE_WEIGHT * (expit(logits) - is_right))[:, None]

    return Problem(stacked, owners, loss)


def when(examples: Sequence[Example]) -> Problem | None:
    """Logistic loss for whether each step of the right track lies in a labelled span."""
    rows, places, insides = [], [], []
    for place, example in enumerate(examples):
        for candidate in dict(example.matches):
            track, size = candidate.track, len(example.question.caption.vector)
            inside = np.zeros(len(track.frames), bool)
            for other, record in example.matches:
                if other is candidate and record.span:
                    inside[samples_in(track.frames, record.span)] = True
            found = features.step_features(track, size, step_logits(candidate))
            # A brief event in a long track must not fall between the steps that are taken.
            for part in filter(len, (np.flatnonzero(inside), np.flatnonzero(~inside))):
                steps = _spread(part, TIME_STEPS // 2)
                rows.append(_take(found, steps))
                places += [place] * len(steps)
                insides += [(inside[part[0]], len(part) / len(inside) / len(steps))] * len(steps)
    if not rows:
        return None
    stacked, (targets, shares) = _stack(rows), np.array(insides).T

    def loss(added: Values) -> tuple[Values, Values]:
        logits, weights = (stacked["prior"] + added)[:, 0], LABEL_WEIGHT * shares
        losses = -weights * log_expit((2 * targets - 1) * logits)
        return losses, (weights * (expit(logits) - targets))[:, None]

    return Problem(stacked, np.array(places), loss)


def boxes(examples: Sequence[Example]) -> Problem | None:
    """A pseudo-Huber loss on the offsets from the right track's boxes to the label's."""
    rows, places, offsets, shares = [], [], [], []
    for place, example in enumerate(examples):
        for candidate, record in example.matches:
            if record.boxes is None or record.span is None:
                continue
            track = candidate.track
            steps = np.arange(len(track.frames))[samples_in(track.frames, record.span)]
            drawn = true_boxes(record, example.index, track.frames[steps])
            close = _spread(
                np.flatnonzero(box_iou(drawn, track.boxes[steps]) > MIN_BOX_IOU), BOX_STEPS
            )
            rows.append(_take(features.box_features(track), steps[close]))
            offsets.append(features.box_offsets(track.boxes[steps[close]], drawn[close]))
            places += [place] * len(close)
            shares += [len(close)] * len(close)
    if not places:
        return None
    targets, weights = np.vstack(offsets), LABEL_WEIGHT / BOX_NOISE / np.array(shares)[:, None]

    def loss(predicted: Values) -> tuple[Values, Values]:
        errors = predicted - targets
        distances = np.hypot(errors, BOX_NOISE)
        return (weights * distances).sum(1), weights * errors / distances

    return Problem(_stack(rows), np.array(places), loss, outputs=4, unit=BOX_NOISE)


def _spread(steps: Indices, count: int) -> Indices:
    """At most `count` of them, from the middle of equal stretches."""
    count = min(count, len(steps))
    return steps[((np.arange(count) + 0.5) * len(steps) / max(count, 1)).astype(int)]


def _take(rows: Features, steps: NDArray[Any]) -> Features:
    return {kind: values[steps] for kind, values in rows.items()}


def _stack(rows: Sequence[Features]) -> Features:
    return {kind: np.vstack([row[kind] for row in rows]) for kind in rows[0]}
