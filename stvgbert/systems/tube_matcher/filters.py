"""Filters that drop the proposals that the sentence rules out. None ever drops them all."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stvgbert.language.people import Person
from stvgbert.systems.tube_matcher.network import GENDERS
from stvgbert.tube import Span

Mask = NDArray[np.bool_]

MIN_EVIDENCE_RATIO = 0.1
"""A tube is dropped if its colour share or gender probability is under this part of the best."""
MIN_COLOUR_SHARE = 0.25
"""If no tube has this much of the named colour, the light is misleading and colour is ignored."""


def not_alone_in_scene(kept: Mask, scenes: Sequence[Span]) -> Mask:
    """Drop the tubes that are alone in their scene (section 2.2)."""
    tubes_in = Counter(scenes)
    return _narrow_unless_empty(kept, np.array([tubes_in[scene] > 1 for scene in scenes]))


def wearing(kept: Mask, subject_colour: NDArray[Any], colours: NDArray[Any]) -> Mask:
    """Drop the tubes whose `colours` (P, 2, 11) hold little of the subject's colour (2, 11)."""
    share = (colours * subject_colour).max(axis=(1, 2))  # "In red" may mean either half.
    best = share[kept].max()
    return (
        _narrow_unless_empty(kept, share >= MIN_EVIDENCE_RATIO * best)
        if best >= MIN_COLOUR_SHARE
        else kept
    )


def of_gender(kept: Mask, subject: Person, genders: NDArray[Any]) -> Mask:
    """`genders` (P, 2) holds the gender head's probabilities."""
    if subject.gender is None:
        return kept
    probability = genders[:, GENDERS.index(subject.gender)]
    return _narrow_unless_empty(kept, probability >= MIN_EVIDENCE_RATIO * probability[kept].max())


def _narrow_unless_empty(kept: Mask, fits: Mask) -> Mask:
    return kept & fits if (kept & fits).any() else kept
