"""Turning tracks into the network's input, the same way for training and for answering."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from stvgbert.language.vocabulary import COLOURS
from stvgbert.proposals.kalman import centre_and_size
from stvgbert.proposals.store import Proposals
from stvgbert.proposals.track import Track

GEOMETRY = 10
COLOUR_SHARES = 2 * len(COLOURS)


class TubeInputs(NamedTuple):
    """P tubes, padded to T boxes."""

    features: Tensor
    """(F, C): the real boxes' alone, in order."""
    facts: Tensor
    """(P, T, GEOMETRY + COLOUR_SHARES)"""
    real: Tensor
    """(P, T)"""


def describe(track: Track, video: Proposals) -> tuple[Tensor, Tensor]:
    """A track's box features (T, C), and its geometry and colours (T, GEOMETRY + COLOUR_SHARES)."""
    rows = video.rows(track.detections)
    centres, sizes = np.hsplit(centre_and_size(track.boxes), 2)
    usual_size = np.median(sizes, axis=0)
    elapsed = track.seconds - track.seconds[0]
    speed = np.gradient(centres, axis=0) if len(track) > 1 else np.zeros((1, 2))
    step = np.gradient(elapsed)[:, None].clip(1e-3) if len(track) > 1 else 1
    facts = [
        2 * track.boxes / [video.width, video.height, video.width, video.height] - 1,
        np.log(sizes[:, :1] / sizes[:, 1:]),
        2 * np.log(sizes / usual_size),
        np.tanh(speed / step / usual_size[1]),
        2 * elapsed[:, None] / max(elapsed[-1], 1e-3) - 1,
        2 * rows["colours"].reshape(len(track), -1),
    ]
    features = torch.from_numpy(rows["features"].copy())
    return features, torch.from_numpy(np.hstack(facts)).float()


def stack(tubes: Sequence[tuple[Tensor, Tensor]]) -> TubeInputs:
    """Batch what `describe` gave."""
    features, facts = zip(*tubes, strict=True)
    lengths = torch.tensor([len(boxes) for boxes in facts])
    real = torch.arange(int(lengths.max())) < lengths[:, None]
    return TubeInputs(torch.cat(features), pad_sequence(list(facts), batch_first=True), real)
