"""Training clips: T consecutive sampled frames, with their labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from stvgbert.datasets.dataset import VideoFacts
from stvgbert.datasets.records import Record
from stvgbert.nn.tokens import SentenceTokenizer
from stvgbert.store import VideoStore
from stvgbert.systems.grounder import Query
from stvgbert.systems.one_stage.branches import UPSAMPLING, segment_edges
from stvgbert.systems.one_stage.encoder import STRIDE
from stvgbert.systems.one_stage.features import StoredFeatures
from stvgbert.systems.one_stage.learning.augment import augment
from stvgbert.systems.one_stage.settings import FitSettings, SavedConfig
from stvgbert.systems.one_stage.targets import boxes_to_cells
from stvgbert.training.task import Batch
from stvgbert.tube import Boxes, Indices
from stvgbert.video.packed import PackedFrames
from stvgbert.video.sampling import samples_in


@dataclass(frozen=True)
class StoredVideos:
    """Each video's frames, for training end to end, or else its features."""

    facts: dict[str, VideoFacts]
    store: VideoStore
    end_to_end: bool

    def open(self, video: str) -> PackedFrames | StoredFeatures:
        path = self.store.path(self.facts[video].digest)
        return PackedFrames(path) if self.end_to_end else StoredFeatures(path)


@dataclass(frozen=True)
class Clip:
    sentence: str
    frames: np.ndarray
    """Pictures or feature maps; fewer than T at the end of a video."""
    edges: torch.Tensor
    span: tuple[int, int]
    """The first and last true sample, counted from the clip's first. They may lie outside it."""
    box_frames: Indices
    """The frames on which the box head trains, in order."""
    boxes: Boxes
    """The true boxes of `box_frames`, as fractions of the picture's width and height."""
    box_weight: float


@dataclass(frozen=True)
class Clips:
    """One clip per training sentence and epoch."""

    records: Sequence[Record]
    videos: StoredVideos
    tokenizer: SentenceTokenizer
    config: SavedConfig
    settings: FitSettings

    def __len__(self) -> int:
        return len(self.records)

    def record(self, index: int) -> Record:
        return self.records[index]

    def draw(self, index: int, rng: np.random.Generator) -> Clip:
        record = self.records[index]
        facts, stored = self.videos.facts[record.video], self.videos.open(record.video)
        bounds = Query(record.sentence, record.segment).bounds(facts.frame_count)
        searched = np.arange(len(stored.frames))[samples_in(stored.frames, bounds)]
        frames = stored.frames[searched]
        assert record.span is not None
        true_samples = samples_in(frames, record.span)
        window = self._window(len(frames), true_samples, rng)

        inside = window[(window >= true_samples.start) & (window < true_samples.stop)]
        boxes = np.zeros((0, 4))
        if record.boxes is None:
            inside = inside[:0]
        else:
            boxes = record.tube().boxes_at(frames[inside]) / ([facts.width, facts.height] * 2)
        inputs, sentence = stored.read(searched[window]), record.sentence
        if self.videos.end_to_end and self.settings.augment:
            inputs, boxes, sentence = augment(inputs, boxes, sentence, rng)
        chosen = np.sort(rng.permutation(len(inside))[: self.settings.box_frames])
        # Equation 1 sums over all true frames, so the loss of the chosen ones is scaled up.
        weight = len(inside) / max(len(chosen), 1) / len(window)
        span = true_samples.start - int(window[0]), true_samples.stop - 1 - int(window[0])
        edges = segment_edges(int(window[0]), len(window), len(frames))
        return Clip(
            sentence, inputs, edges, span, inside[chosen] - window[0], boxes[chosen], weight
        )

    def _window(self, count: int, true_samples: slice, rng: np.random.Generator) -> Indices:
        """A random clip's positions among `count` samples. It may be short, like the last clip."""
        length = self.config.model.clip_frames
        lowest, highest = 0, count - 1
        if rng.random() >= self.settings.other_clip_share:
            lowest, highest = true_samples.start - length + 1, true_samples.stop - 1
        # A start before the segment is moved to its first sample, where inference always begins.
        first = max(int(rng.integers(lowest, highest + 1)), 0) if count > length else 0
        return np.arange(first, min(first + length, count))

    def collate(self, examples: Sequence[Clip]) -> Batch:
        lengths = torch.tensor([len(clip.frames) for clip in examples])
        frame_mask = torch.arange(int(lengths.max())) < lengths[:, None]
        box_frame_mask = torch.zeros_like(frame_mask)
        for row, clip in zip(box_frame_mask, examples, strict=True):
            row[clip.box_frames] = True
        rows, columns = (side // STRIDE * UPSAMPLING for side in self.config.frames.size)
        boxes = torch.from_numpy(np.concatenate([clip.boxes for clip in examples])).float()
        cells, sizes = boxes_to_cells(boxes, rows, columns)
        ids, word_mask = self.tokenizer.encode([clip.sentence for clip in examples])
        return {
            "clips": torch.from_numpy(np.concatenate([clip.frames for clip in examples])),
            "frame_mask": frame_mask,
            "edges": pad_sequence([clip.edges for clip in examples], batch_first=True),
            "ids": ids,
            "word_mask": word_mask,
            "span": torch.tensor([clip.span for clip in examples]),
            "box_frame_mask": box_frame_mask,
            "cells": cells,
            "sizes": sizes,
            "box_weight": torch.tensor([clip.box_weight for clip in examples]),
        }
