"""Training examples: a sentence with some negative tubes and, unless it is absent, a positive."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from stvgbert.datasets.records import Record
from stvgbert.systems.tube_matcher.inputs import (
    Window,
    padded,
    stack_pairs,
    stack_sentences,
    stack_tubes,
)
from stvgbert.systems.tube_matcher.labels import BOUNDARIES, BOX_OFFSETS, HAS_BOX, Label
from stvgbert.systems.tube_matcher.loss import UNSTATED
from stvgbert.systems.tube_matcher.network import GENDERS
from stvgbert.systems.tube_matcher.sentences import Sentence
from stvgbert.systems.tube_matcher.settings import FitSettings
from stvgbert.systems.tube_matcher.stored import StoredTubes
from stvgbert.systems.tube_matcher.tubes import BOX, COLOUR, TubeFeatures
from stvgbert.training.task import Batch

MAX_CROP = 0.25
"""The largest fraction of a tube's boxes that is cropped from each end."""
DROPPED_SHARE = 0.1
JITTER = 0.035
"""The most that a box's corners are moved, as a fraction of its size."""
NO_TARGETS = np.zeros((0, HAS_BOX + 1), np.float32)


class Example(NamedTuple):
    sentence: Sentence
    windows: list[Window]
    """Of the positive tube, if there is one, and then of the negative ones."""
    targets: NDArray[np.float32]
    """For the steps of the positive window, as in `Positive`. Without one, it is empty."""
    hidden: NDArray[np.bool_]
    """For each window, whether its looks are hidden."""
    jitter: NDArray[np.float32]
    """(boxes, 4), from 0 to 1, for the windows' boxes in order."""


@dataclass(frozen=True)
class Pairs:
    labels: list[Label]
    sentences: dict[str, Sentence]
    videos: StoredTubes
    settings: FitSettings
    max_boxes: int

    def __len__(self) -> int:
        return len(self.labels)

    def record(self, index: int) -> Record:
        return self.labels[index].record

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        label = self.labels[index]
        windows, targets, action_length = [], NO_TARGETS, self.max_boxes
        if label.positives:
            number, action, targets = label.positives[int(rng.random() * len(label.positives))]
            windows.append(self._window(self.videos.features(label.record, number), action, rng))
            targets, action_length = targets.take(windows[0].steps, 0), action.stop - action.start
        negatives = label.negatives.copy()
        rng.shuffle(negatives)
        for number in negatives[: self.settings.negatives + 1 - len(windows)]:
            tube = self.videos.features(label.record, number)
            # A negative keeps as many boxes as the true span has, so that the network cannot tell
            # the two apart by their length.
            length = min(action_length, len(tube.steps))
            first = int(rng.random() * (len(tube.steps) - length + 1))
            windows.append(self._window(tube, slice(first, first + length), rng))
        hidden = rng.random(len(windows)) < self.settings.feature_dropout
        jitter = rng.random((sum(len(window.steps) for window in windows), 4), np.float32)
        return Example(self.sentences[label.record.sentence], windows, targets, hidden, jitter)

    def _window(self, tube: TubeFeatures, kept: slice, rng: np.random.Generator) -> Window:
        """A random one of at most `max_boxes`, holding as many of the `kept` steps as fit."""
        count, (shift, left, right) = len(tube.steps), rng.random(3).tolist()
        spare = self.max_boxes - (kept.stop - kept.start)
        start = max(0, min(kept.start - round(shift * spare), count - self.max_boxes))
        end = min(start + self.max_boxes, count)
        if not self.settings.augment:
            return Window(tube, np.arange(start, end))
        most = MAX_CROP * (end - start)
        start = max(start, min(kept.start, start + int(left * most)))
        end = min(end, max(kept.stop, end - int(right * most)))
        stays = rng.random(end - start) >= DROPPED_SHARE
        stays[0] = stays[-1] = True
        return Window(tube, start + stays.nonzero()[0])

    def collate(self, examples: Sequence[Example]) -> Batch:
        sentences = [example.sentence for example in examples]
        windows = [window for example in examples for window in example.windows]
        counts = np.array([len(example.windows) for example in examples])
        sentence_index, first_tubes = (
            np.repeat(range(len(counts)), counts),
            counts.cumsum() - counts,
        )
        tubes = stack_tubes(windows)
        box_mask = tubes.box_mask.numpy()
        hidden = np.concatenate([example.hidden for example in examples])
        tubes.features.numpy()[np.repeat(hidden, box_mask.sum(1))] = 0
        # Clothes give away who is who in the training clips, unless the sentence asks for them.
        names_colour = np.array([sentence.subject_colour.any() for sentence in sentences])
        tubes.steps.numpy()[hidden & ~names_colour[sentence_index], :, COLOUR] = 0
        if self.settings.augment:
            boxes, noise = tubes.steps.numpy()[..., BOX], np.zeros((*box_mask.shape, 4), np.float32)
            noise[box_mask] = np.concatenate([example.jitter for example in examples])
            boxes += JITTER * (2 * noise - 1) * np.tile(boxes[..., 2:] - boxes[..., :2], 2)
        targets = padded([example.targets for example in examples], box_mask.shape[1])
        positive = np.zeros(len(windows), np.float32)
        positive[first_tubes] = [len(example.targets) > 0 for example in examples]
        pairs = stack_pairs(sentences, sentence_index.tolist(), windows)
        return (stack_sentences(sentences)._asdict() | tubes._asdict() | pairs._asdict()) | {
            "first_tubes": torch.from_numpy(first_tubes),
            "positive": torch.from_numpy(positive),
            "gender": torch.tensor([gender_label(sentence) for sentence in sentences]),
            "boundary_offsets": targets[..., BOUNDARIES],
            "box_offsets": targets[..., BOX_OFFSETS],
            "has_box": targets[..., HAS_BOX],
        }


def gender_label(sentence: Sentence) -> int:
    gender = sentence.people[0].gender if sentence.people else None
    return GENDERS.index(gender) if gender else UNSTATED
