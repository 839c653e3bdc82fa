"""From the scores of single frames to one span, and one path of boxes."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from stvgbert.tube import Boxes, box_iou

INSIDE_WEIGHT = 1.5
"""What the best frame adds to a span's log score, over a frame that is surely outside."""
INSIDE_SOFTNESS = 3.0
"""A frame whose logit is this much below the best one's gets 1 / e of that."""
REACH = 32
"""In samples: how far the usual duration can move a start or an end."""
JUMP_COST = 4.0
"""What a path's log score loses between two boxes that do not overlap."""


def best_span(boundaries: Tensor) -> tuple[int, int, float]:
    """From start and end logits (N, 2): the likeliest first <= last, and its score.

    The score is the geometric mean of the start's and the end's probabilities.
    """
    first, last, total = _best_pair(functional.logsigmoid(boundaries))
    return first, last, float(np.exp(total / 2))


def expected_span(
    boundaries: Tensor, inside: Tensor, durations: Tensor, temperature: float = 1
) -> tuple[float, float, float]:
    """Like `best_span`, but the frames' `inside` logits (N,) count too, as does the duration.

    `durations` holds the mean and the deviation of the labels' log lengths, in samples. The start
    and the end are the medians of their distributions, so they may fall between samples. The score
    is the mean probability of the span's frames.
    """
    # On footage unlike its own, a model doubts every frame, so they are set against the best one.
    gains = INSIDE_WEIGHT * (((inside.double() - inside.max()) / INSIDE_SOFTNESS).exp() - 0.5)
    so_far = gains.cumsum(0)
    scores = functional.logsigmoid(boundaries) + torch.stack([gains - so_far, so_far], dim=1)
    starts, ends = (
        torch.arange(max(place - REACH, 0), min(place + REACH + 1, len(inside)))
        for place in _best_pair(scores)[:2]
    )
    lengths = ends - starts[:, None] + 1
    surprise = (lengths.clamp(min=1).log() - durations[0]) / durations[1]
    # Student's t with 4 degrees of freedom, whose wide tails let clear evidence overrule it.
    prior = -2.5 * (surprise**2 / 4).log1p()
    pairs = (scores[starts, :1] + scores[ends, 1]) / temperature + prior
    pairs = pairs.masked_fill(lengths < 1, -torch.inf)
    start = int(starts[0]) + _median(pairs.logsumexp(1))
    end = int(ends[0]) + _median(pairs.logsumexp(0))
    return start, end, float(inside[round(start) : round(end) + 1].double().sigmoid().mean())


def _best_pair(scores: Tensor) -> tuple[int, int, float]:
    best_start, where = scores[:, 0].cummax(0)
    total, last = (best_start + scores[:, 1]).max(0)
    return int(where[last]), int(last), float(total)


def _median(log_weights: Tensor) -> float:
    """Each place's weight is spread from half a place before it to half a place after it."""
    below = np.append(0, log_weights.softmax(0).cumsum(0))
    return float(np.interp(0.5, below, np.arange(len(below)) - 0.5))


def steadiest_path(boxes: Boxes, scores: NDArray[np.float64]) -> Boxes:
    """From K boxes a frame (N, K, 4) and their log scores (N, K), one smoothed box a frame.

    Choosing frame by frame would hop between people who score about the same.
    """
    jumps = JUMP_COST * (1 - box_iou(boxes[:-1, :, None], boxes[1:, None]))
    totals, origins = scores[0], []
    for jump, score in zip(jumps, scores[1:], strict=True):
        options = totals[:, None] - jump
        origins.append(options.argmax(0))
        totals = options.max(0) + score
    chosen = [totals.argmax()]
    for origin in reversed(origins):
        chosen.append(origin[chosen[-1]])
    return _smoothed(boxes[np.arange(len(boxes)), chosen[::-1]])


def _smoothed(path: Boxes) -> Boxes:
    """A neighbour counts by its overlap, so that a cut or a fast move is left as it is."""
    padded = np.concatenate([path[:1], path, path[-1:]])
    neighbours = np.stack([padded[:-2], padded[2:]])
    weights = box_iou(neighbours, path)[..., None] ** 2 / 2
    return np.asarray((path + (weights * neighbours).sum(0)) / (1 + weights.sum(0)))
