"""Passing over proposals that the sentence rules out. No filter ever discards them all."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stvgbert.language.people import Person
from stvgbert.systems.tube_matcher.network import GENDERS
from stvgbert.tube import Span

Mask = NDArray[np.bool_]

RULED_OUT = 0.1
"""A tube is ruled out by having less than this share of the best tube's evidence."""
MIN_COLOUR_SHARE = 0.25
"""If no tube has this much of the named colour, the light is misleading and colour is ignored."""


def in_company(kept: Mask, scenes: Sequence[Span]) -> Mask:
    """Without the tubes that are alone in their scene (section 2.2)."""
    tubes_in = Counter(scenes)
    return _narrowed(kept, np.array([tubes_in[scene] > 1 for scene in scenes]))


def wearing(kept: Mask, named: NDArray[Any], colours: NDArray[Any]) -> Mask:
    """`named` is from `named_colours`, and `colours` (P, 2, 11) holds each tube's shares."""
    share = (colours * named).max(axis=(1, 2))  # "In red" may mean either half.
    best = share[kept].max()
    return _narrowed(kept, share >= RULED_OUT * best) if best >= MIN_COLOUR_SHARE else kept


def of_gender(kept: Mask, subject: Person, genders: NDArray[Any]) -> Mask:
    """`genders` (P, 2) holds the gender head's probabilities."""
    if subject.gender is None:
        return kept
    chance = genders[:, GENDERS.index(subject.gender)]
    return _narrowed(kept, chance >= RULED_OUT * chance[kept].max())


def _narrowed(kept: Mask, fits: Mask) -> Mask:
    return kept & fits if (kept & fits).any() else kept
