"""Augmentation for a frozen encoder: altered copies of each label's frames, encoded once.

A few dozen clips are otherwise learned by heart, with their camera angles and their floors.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from stvgbert.console import progress
from stvgbert.systems.one_stage.learning.augment import Change
from stvgbert.systems.one_stage.learning.labels import SampledLabel
from stvgbert.tube import Image, Indices

MAX_VIEWS = 8
FRAMES_PER_CHUNK = 64
"""A long span's pictures take far more memory than its maps, so they are read in parts."""


@dataclass(frozen=True)
class View:
    change: Change
    first: int
    """The place of its first map among the label's samples."""
    maps: np.ndarray

    def covers(self, window: Indices) -> bool:
        return bool(self.first <= window[0] and window[-1] < self.first + len(self.maps))


def make_views(
    labels: Sequence[SampledLabel],
    read: Callable[[str, Indices], Image],
    encode: Callable[[Image], np.ndarray],
    clip_frames: int,
    budget: int,
    seed: int,
) -> list[list[View]]:
    """As many views of every label as fit into `budget` frames, so none in a large dataset.

    A view holds the frames of all clips that overlap the true span.
    """
    reaches = [label.reach(clip_frames) for label in labels]
    count = min(budget // sum(map(len, reaches)), MAX_VIEWS)
    views: list[list[View]] = [[] for _ in labels]
    for index in progress(range(len(labels)), "Augmenting clips", len(labels)) if count else ():
        label, reach = labels[index], reaches[index]
        rngs = (np.random.default_rng([seed, index, number, 2]) for number in range(count))
        changes = [Change.draw(label.boxes, label.record.sentence, rng) for rng in rngs]
        chunks = []
        for first in range(0, len(reach), FRAMES_PER_CHUNK):
            samples = label.samples[reach[first : first + FRAMES_PER_CHUNK]]
            pictures = read(label.record.video, samples)
            chunks.append([encode(change.pictures(pictures)) for change in changes])
        for change, *maps in zip(changes, *chunks, strict=True):
            views[index].append(View(change, reach.start, np.concatenate(maps)))
    return views
