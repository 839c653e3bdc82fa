"""Turning tracks into the network's input, the same way for training and for answering."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stvgbert.language.people import Person
from stvgbert.language.vocabulary import COLOURS
from stvgbert.proposals.kalman import centre_and_size
from stvgbert.proposals.store import Proposals
from stvgbert.proposals.track import Track

GEOMETRY = 10
COLOUR_SHARES = 2 * len(COLOURS)


def named_colours(people: Sequence[Person]) -> NDArray[np.float32]:
    """(2, 11): 1 for the colour that the subject wears, on the top, the bottom or both."""
    subject_colour = np.zeros((2, len(COLOURS)), np.float32)
    if people and people[0].colour:
        halves = {"top": [0], "bottom": [1]}.get(people[0].garment or "", [0, 1])
        subject_colour[halves, COLOURS.index(people[0].colour)] = 1
    return subject_colour


class SentenceInputs(NamedTuple):
    """B sentences, padded to N tokens."""

    ids: Tensor
    word_mask: Tensor
    """(B, N), false on padding."""
    subject_colour: Tensor
    """(B, 2, 11), from `named_colours`."""


class TubeInputs(NamedTuple):
    """P tubes, padded to T boxes."""

    features: Tensor
    """(F, C): the image features of the boxes in order, without padding."""
    box_attributes: Tensor
    """(P, T, GEOMETRY + COLOUR_SHARES)"""
    box_mask: Tensor
    """(P, T), false on padding."""


class TubeFeatures(NamedTuple):
    """One tube of T boxes."""

    features: NDArray[np.float16]
    """(T, C)"""
    geometry: NDArray[np.float64]
    """(T, GEOMETRY)"""
    colours: NDArray[np.float32]
    """(T, 2, 11)"""


def tube_features(track: Track, video: Proposals) -> TubeFeatures:
    rows = video.rows(track.detections)
    centres, sizes = np.hsplit(centre_and_size(track.boxes), 2)
    usual_size = np.median(sizes, axis=0)
    elapsed = track.seconds - track.seconds[0]
    speed = np.gradient(centres, axis=0) if len(track) > 1 else np.zeros((1, 2))
    step = np.gradient(elapsed)[:, None].clip(1e-3) if len(track) > 1 else 1
    geometry = [
        2 * track.boxes / [video.width, video.height, video.width, video.height] - 1,
        np.log(sizes[:, :1] / sizes[:, 1:]),
        2 * np.log(sizes / usual_size),
        np.tanh(speed / step / usual_size[1]),
        2 * elapsed[:, None] / max(elapsed[-1], 1e-3) - 1,
    ]
    return TubeFeatures(rows["features"], np.hstack(geometry), rows["colours"].astype(np.float32))


def stack(tubes: Sequence[TubeFeatures]) -> TubeInputs:
    features, geometry, colours = (np.concatenate(parts) for parts in zip(*tubes, strict=True))
    lengths = np.array([len(tube.features) for tube in tubes])
    box_mask = np.arange(lengths.max()) < lengths[:, None]
    box_attributes = np.zeros((*box_mask.shape, GEOMETRY + COLOUR_SHARES), np.float32)
    box_attributes[box_mask] = np.hstack([geometry, 2 * colours.reshape(len(colours), -1)])
    return TubeInputs(*map(torch.from_numpy, (features, box_attributes, box_mask)))
