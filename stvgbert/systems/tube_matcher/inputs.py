"""Stacking sentences and tubes into the network's input, the same way in training and answering."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from stvgbert.systems.tube_matcher.sentences import Sentence
from stvgbert.systems.tube_matcher.tubes import BOX, SECONDS, TubeFeatures
from stvgbert.tube import Indices

GEOMETRY = 10


class Window(NamedTuple):
    """The steps of a tube that the network reads at once."""

    tube: TubeFeatures
    steps: Indices


class SentenceInputs(NamedTuple):
    """B sentences, padded to N tokens."""

    tokens: Tensor
    """(B, N) or (B, N, D), as in `Sentence`."""
    word_mask: Tensor
    """(B, N), false on padding."""
    subject_colour: Tensor
    """(B, 2, 11), from `named_colours`."""


class TubeInputs(NamedTuple):
    """P windows, padded to T boxes."""

    features: Tensor
    """(F, C): the image features of the boxes in order, without padding."""
    steps: Tensor
    """(P, T, K), as in `TubeFeatures`."""
    aspect: Tensor
    """(P,)"""
    box_mask: Tensor
    """(P, T), false on padding."""


class PairInputs(NamedTuple):
    """Each of P windows, with the sentence that it is compared with."""

    sentence_index: Tensor
    """(P,)"""
    similarities: Tensor
    """(P, T, S), from `Sentence.similarities`. With a BERT, S is 0."""


def stack_sentences(sentences: Sequence[Sentence]) -> SentenceInputs:
    tokens = pad_sequence([sentence.tokens for sentence in sentences], batch_first=True)
    lengths = torch.tensor([len(sentence.tokens) for sentence in sentences])
    colours = torch.from_numpy(np.array([sentence.subject_colour for sentence in sentences]))
    return SentenceInputs(tokens, torch.arange(tokens.shape[1]) < lengths[:, None], colours)


def stack_tubes(windows: Sequence[Window]) -> TubeInputs:
    lengths = np.array([len(window.steps) for window in windows])
    like = windows[0].tube.features
    features = np.empty((lengths.sum(), like.shape[1]), like.dtype)
    for (tube, steps), end in zip(windows, lengths.cumsum().tolist(), strict=True):
        # These are most of a batch's bytes. With "clip", they are copied once and not twice.
        tube.features.take(steps, 0, features[end - len(steps) : end], "clip")
    box_mask = np.arange(lengths.max()) < lengths[:, None]
    return TubeInputs(
        torch.from_numpy(features),
        padded([tube.steps.take(steps, 0) for tube, steps in windows], box_mask.shape[1]),
        torch.tensor([window.tube.aspect for window in windows], dtype=torch.float32),
        torch.from_numpy(box_mask),
    )


def stack_pairs(
    sentences: Sequence[Sentence], sentence_index: Sequence[int], windows: Sequence[Window]
) -> PairInputs:
    length = max(len(window.steps) for window in windows)
    similarities = torch.zeros(len(windows), length, 0)
    if sentences[0].vectors:
        pairs = zip(sentence_index, windows, strict=True)
        similarities = padded([sentences[n].similarities(*window) for n, window in pairs], length)
    return PairInputs(torch.tensor(sentence_index), similarities)


def padded(parts: Sequence[NDArray[Any]], length: int) -> Tensor:
    """Arrays (any, K) -> (len(parts), length, K), filled up with zeros."""
    whole = np.zeros((len(parts), length, parts[0].shape[1]), np.float32)
    for row, part in zip(whole, parts, strict=True):
        row[: len(part)] = part
    return torch.from_numpy(whole)


def geometry(tubes: TubeInputs) -> Tensor:
    """(P, T, GEOMETRY): each box's corners, aspect, relative size, velocity and relative time."""
    boxes, seconds, mask = tubes.steps[..., BOX], tubes.steps[..., [SECONDS]], tubes.box_mask
    scale = torch.stack([tubes.aspect, torch.ones_like(tubes.aspect)], -1)[:, None]
    centres = scale * (boxes[..., :2] + boxes[..., 2:]) / 2
    sizes = (scale * (boxes[..., 2:] - boxes[..., :2])).clamp(min=1e-4)
    last = mask.sum(1, keepdim=True) - 1
    step = torch.arange(mask.shape[1], device=mask.device).minimum(last)
    before, after = (step - 1).clamp(min=0), (step + 1).minimum(last)

    def at(values: Tensor, steps: Tensor) -> Tensor:
        return values.take_along_dim(steps[..., None], 1)

    ordered = sizes.masked_fill(~mask[..., None], torch.inf).sort(1).values
    median_size = (at(ordered, last // 2) + at(ordered, (last + 1) // 2)) / 2
    interval = (at(seconds, after) - at(seconds, before)).clamp(min=1e-3)
    velocity = (at(centres, after) - at(centres, before)) / interval
    elapsed = seconds - seconds[:, :1]
    parts = [
        2 * boxes - 1,
        torch.log(sizes[..., :1] / sizes[..., 1:]),
        2 * torch.log(sizes / median_size),
        torch.tanh(velocity / median_size[..., 1:]),
        2 * elapsed / at(elapsed, last).clamp(min=1e-3) - 1,
    ]
    return torch.cat(parts, -1) * mask[..., None]
