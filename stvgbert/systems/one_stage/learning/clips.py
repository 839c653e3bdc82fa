"""Training clips: T consecutive sampled frames, with their labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from stvgbert.datasets.dataset import VideoFacts
from stvgbert.datasets.records import Record
from stvgbert.nn.tokens import SentenceTokenizer
from stvgbert.store import VideoStore
from stvgbert.systems.one_stage.branches import UPSAMPLING, segment_edges
from stvgbert.systems.one_stage.encoder import STRIDE
from stvgbert.systems.one_stage.features import StoredFeatures
from stvgbert.systems.one_stage.learning.augment import Change
from stvgbert.systems.one_stage.learning.labels import NEVER, SampledLabel
from stvgbert.systems.one_stage.learning.views import View
from stvgbert.systems.one_stage.settings import FitSettings, SavedConfig
from stvgbert.systems.one_stage.targets import boxes_to_cells
from stvgbert.training.task import Batch
from stvgbert.tube import Boxes, Indices
from stvgbert.video.packed import PackedFrames

PROBES = 8
"""A head that gives offsets is trained at this many cells around each true centre."""
PROBE_SPREAD = 0.15
"""Their standard deviation, as a share of the box's size."""


@dataclass(frozen=True)
class StoredVideos:
    facts: dict[str, VideoFacts]
    frames: VideoStore
    features: VideoStore | None = None
    """None when training end to end."""
    _opened: dict[str, StoredFeatures] = field(default_factory=dict)

    def pictures(self, video: str) -> PackedFrames:
        return PackedFrames(self.frames.path(self.facts[video].digest))

    def open(self, video: str) -> PackedFrames | StoredFeatures:
        """What the network reads."""
        if self.features is None:
            return self.pictures(video)
        if video not in self._opened:
            self._opened[video] = StoredFeatures(self.features.path(self.facts[video].digest))
        return self._opened[video]


@dataclass(frozen=True)
class Clip:
    sentence: str
    frames: np.ndarray
    """Pictures or feature maps; fewer than T at the end of a video."""
    edges: torch.Tensor
    span: tuple[int, int]
    """The first and last true sample, counted from the clip's first. They may lie outside it."""
    true_frames: Indices
    """The frames that have a true box, in order."""
    boxes: Boxes
    """Their boxes, as fractions of the picture's width and height."""
    chosen: Indices
    """Which of those the box head trains on, in order."""
    jitter: np.ndarray
    """(chosen, K, 2): where it is asked, from the true centre, as shares of the box's size."""

    @property
    def box_weight(self) -> float:
        """Equation 1 sums over all true frames, so the loss of the chosen ones is scaled up."""
        return len(self.true_frames) / max(len(self.chosen), 1) / len(self.frames)


@dataclass(frozen=True)
class Clips:
    """One clip per training sentence and epoch."""

    labels: Sequence[SampledLabel]
    videos: StoredVideos
    tokenizer: SentenceTokenizer
    config: SavedConfig
    settings: FitSettings
    views: Sequence[Sequence[View]]
    """For each label."""

    def __len__(self) -> int:
        return len(self.labels)

    def record(self, index: int) -> Record:
        return self.labels[index].record

    def draw(self, index: int, rng: np.random.Generator) -> Clip:
        label = self.labels[index]
        window = self._window(len(label.samples), label.true, rng)
        boxed = (window >= label.true.start) & (window < label.true.start + len(label.boxes))
        boxes, sentence = label.boxes[window[boxed] - label.true.start], label.record.sentence
        views = [view for view in self.views[index] if view.covers(window)]
        if (choice := rng.integers(len(views) + 1)) < len(views):
            view = views[choice]
            inputs = view.maps[window - view.first]
            boxes, sentence = view.change.boxes(boxes), view.change.sentence
        else:
            inputs = self.videos.open(label.record.video).read(label.samples[window])
            if self.videos.features is None and self.settings.augment:
                change = Change.draw(boxes, sentence, rng)
                inputs, boxes = change.pictures(inputs), change.boxes(boxes)
                sentence = change.sentence
        chosen = np.sort(rng.permutation(len(boxes))[: self.settings.box_frames])
        jitter = np.zeros((len(chosen), 1, 2))
        if self.config.model.box_offsets:
            jitter = rng.normal(0, PROBE_SPREAD, (len(chosen), PROBES, 2))
        span = label.true[0] - int(window[0]), label.true[-1] - int(window[0])
        edges = segment_edges(int(window[0]), len(window), len(label.samples))
        return Clip(sentence, inputs, edges, span, np.flatnonzero(boxed), boxes, chosen, jitter)

    def _window(self, count: int, true_samples: range, rng: np.random.Generator) -> Indices:
        """A random clip's positions among `count` samples. It may be short, like the last clip."""
        length = self.config.model.clip_frames
        lowest, highest = 0, count - 1
        if rng.random() >= self.settings.other_clip_share and true_samples != NEVER:
            lowest, highest = true_samples.start - length + 1, true_samples.stop - 1
        # A start before the segment is moved to its first sample, where inference always begins.
        first = max(int(rng.integers(lowest, highest + 1)), 0) if count > length else 0
        return np.arange(first, min(first + length, count))

    def collate(self, examples: Sequence[Clip]) -> Batch:
        lengths = torch.tensor([len(clip.frames) for clip in examples])
        frame_mask = torch.arange(int(lengths.max())) < lengths[:, None]
        true_box_mask, box_frame_mask = np.zeros((2, *frame_mask.shape), bool)
        for row, clip in enumerate(examples):
            true_box_mask[row, clip.true_frames] = True
            box_frame_mask[row, clip.true_frames[clip.chosen]] = True
        rows, columns = (side // STRIDE * UPSAMPLING for side in self.config.frames.size)
        boxes = _joined(clip.boxes[clip.chosen] for clip in examples).float()
        cells, centres, sizes = boxes_to_cells(boxes, rows, columns)
        moves = (_joined(clip.jitter for clip in examples) * sizes[:, None]).round().long()
        probes = (cells[:, None] + moves).clamp(min=0).minimum(torch.tensor([columns, rows]) - 1)
        ids, word_mask = self.tokenizer.encode([clip.sentence for clip in examples])
        return {
            "clips": _joined(clip.frames for clip in examples),
            "frame_mask": frame_mask,
            "edges": pad_sequence([clip.edges for clip in examples], batch_first=True),
            "ids": ids,
            "word_mask": word_mask,
            "span": torch.tensor([clip.span for clip in examples]),
            "true_box_mask": torch.from_numpy(true_box_mask),
            "true_boxes": _joined(clip.boxes for clip in examples).float(),
            "box_frame_mask": torch.from_numpy(box_frame_mask),
            "cells": cells,
            "centres": centres,
            "probes": probes,
            "sizes": sizes,
            "box_weight": torch.tensor([clip.box_weight for clip in examples]),
        }


def _joined(arrays: Iterable[np.ndarray]) -> torch.Tensor:
    return torch.from_numpy(np.concatenate(list(arrays)))
