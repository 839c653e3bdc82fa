"""Tube generation (section 3.4) over a stream of frames, in bounded memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stvgbert.nn.tokens import SentenceTokenizer
from stvgbert.systems.grounder import Query
from stvgbert.systems.one_stage.branches import UPSAMPLING, peaks, segment_edges, subcell_peaks
from stvgbert.systems.one_stage.decoding import best_span, expected_span, steadiest_path
from stvgbert.systems.one_stage.network import Stvgbert
from stvgbert.systems.one_stage.targets import cells_to_boxes
from stvgbert.tube import Indices, Span, Tube
from stvgbert.video.sampling import samples_in, span_of

SENTENCES_PER_PASS = 16
FRAMES_PER_BOX_PASS = 32
CANDIDATES = 4
"""The boxes a frame among which a network with focus scores chooses its path."""
DEFERRED_BYTES = 64 * 2**20
"""The box head is deferred until the span is known, so that it can skip the frames outside it.
When the features kept for it exceed this size, it runs on the oldest ones straight away."""


@dataclass
class PartialAnswer:
    """One sentence's results so far, over the N samples of its segment."""

    boundaries: Tensor
    inside: Tensor
    boxes: Tensor
    """(N, K, 4): candidates, as fractions of the picture's width and height."""
    box_scores: Tensor

    @classmethod
    def blank(cls, samples: int, candidates: int) -> Self:
        whole = torch.tensor([0.0, 0, 1, 1]).repeat(samples, candidates, 1)
        return cls(
            torch.zeros(samples, 2), torch.zeros(samples), whole, torch.zeros(samples, candidates)
        )


class Deferred(NamedTuple):
    """Frames that await the box head."""

    answer: PartialAnswer
    offset: int
    visual: Tensor
    focus: Tensor | None


class Search:
    """Grounds queries in one video. `frames` holds the native index of each of its samples."""

    def __init__(
        self,
        network: Stvgbert,
        tokenizer: SentenceTokenizer,
        queries: Sequence[Query],
        frames: Indices,
        frame_count: int,
    ) -> None:
        self.network, self.frames = network, frames
        self.device = next(network.parameters()).device
        self.bounds = [query.bounds(frame_count) for query in queries]
        self.ranges = [range(len(frames))[samples_in(frames, span)] for span in self.bounds]
        candidates = CANDIDATES if network.focus else 1
        self.answers = [PartialAnswer.blank(len(samples), candidates) for samples in self.ranges]
        ids, word_mask = tokenizer.encode([query.sentence for query in queries])
        self.word_mask = word_mask.to(self.device)
        self.text = network.fusion.encode_text(ids.to(self.device), self.word_mask)
        self.deferred: list[Deferred] = []

    @property
    def needed(self) -> Indices:
        """The samples that some query searches."""
        return np.unique(np.concatenate([np.arange(r.start, r.stop) for r in set(self.ranges)]))

    def run(
        self, features: Iterable[Tensor], width: int, height: int, trim: bool = True
    ) -> list[Tube]:
        """Take the `needed` samples' maps in order, in chunks (N, H, W, C) of any length.

        Without `trim`, each tube covers its whole segment.
        """
        model = self.network.config.model
        # Our layers look at the neighbouring frames, so a clip's outer ones are only their context.
        margin = model.clip_frames // 5 if model.motion or model.local_layers else 0
        query_indices: dict[range, list[int]] = {}
        for index, samples in enumerate(self.ranges):
            query_indices.setdefault(samples, []).append(index)
        clips: dict[range, list[Tensor]] = {samples: [] for samples in query_indices}
        maps = (one for chunk in features for one in chunk)
        for sample, one in zip(self.needed.tolist(), maps, strict=True):
            for samples, clip in clips.items():
                if sample in samples:
                    clip.append(one)
                    if len(clip) == model.clip_frames or sample == samples[-1]:
                        offset = sample + 1 - len(clip) - samples.start
                        end = len(clip) - (0 if sample == samples[-1] else margin)
                        kept = slice(margin if offset else 0, end)
                        self._read_clip(torch.stack(clip), query_indices[samples], offset, kept)
                        del clip[: len(clip) - 2 * margin]
        return [self._tube(index, width, height, trim) for index in range(len(self.answers))]

    def _read_clip(self, clip: Tensor, query_indices: list[int], offset: int, kept: slice) -> None:
        network = self.network
        unpadded = torch.ones(1, len(clip), dtype=torch.bool, device=self.device)
        embedded = network.fusion.embedding(clip.to(self.text), unpadded)
        edges = segment_edges(offset, len(clip), len(self.ranges[query_indices[0]])).to(self.device)
        placed = slice(offset + kept.start, offset + kept.stop)
        for rows in torch.tensor(query_indices).split(SENTENCES_PER_PASS):
            clips, frame_mask = (x.expand(len(rows), *x.shape[1:]) for x in (embedded, unpadded))
            fused = network.fuse(
                clips, frame_mask, edges[None], self.text[rows], self.word_mask[rows]
            )
            for place, row in enumerate(rows.tolist()):
                answer = self.answers[row]
                visual, focus, boundaries, _ = (x if x is None else x[place, kept] for x in fused)
                if boundaries is not None:
                    answer.boundaries[placed] = boundaries.cpu()
                if focus is not None:
                    answer.inside[placed] = focus.flatten(1).logsumexp(1).cpu()
                if network.spatial and visual is not None:
                    self.deferred.append(Deferred(answer, placed.start, visual, focus))
            while sum(one.visual.nbytes for one in self.deferred) > DEFERRED_BYTES:
                oldest = self.deferred.pop(0)
                self._find_boxes(oldest, 0, len(oldest.visual))

    def _find_boxes(self, frames: Deferred, begin: int, end: int) -> None:
        spatial, answer = self.network.spatial, frames.answer
        assert spatial is not None
        for first in range(begin, end, FRAMES_PER_BOX_PASS):
            part = slice(first, min(first + FRAMES_PER_BOX_PASS, end))
            heatmaps, maps = spatial(frames.visual[part])
            scores = heatmaps
            if frames.focus is not None:
                scores = functional.logsigmoid(heatmaps) + _upsampled(frames.focus[part])
            cells, heights = peaks(scores, answer.boxes.shape[1])
            sizes, offsets = spatial.boxes(maps, cells)
            centres = subcell_peaks(heatmaps, cells) if offsets is None else cells + offsets
            placed = slice(frames.offset + part.start, frames.offset + part.stop)
            answer.boxes[placed] = cells_to_boxes(centres, sizes, *heatmaps.shape[1:]).cpu()
            answer.box_scores[placed] = heights.cpu()

    def _tube(self, index: int, width: int, height: int, trim: bool) -> Tube:
        answer, samples = self.answers[index], self.ranges[index]
        frames, bounds = self.frames[samples.start : samples.stop], self.bounds[index]
        first, last, score, span = 0, len(samples) - 1, 0.0, bounds
        if self.network.temporal and trim and self.network.focus:
            focus = self.network.focus
            start, end, score = expected_span(
                answer.boundaries, answer.inside, focus.durations.cpu(), float(focus.temperature)
            )
            span = _span_between(frames, start, end, bounds)
            first, last = round(start), round(end)
        elif self.network.temporal and trim:
            first, last, score = best_span(answer.boundaries)
            span = span_of(frames, first, last, bounds)
        for one in self.deferred:
            if one.answer is answer:
                stop = min(last + 1 - one.offset, len(one.visual))
                self._find_boxes(one, max(first - one.offset, 0), stop)
        boxes = answer.boxes[first : last + 1].double().numpy()
        path = boxes[:, 0]
        if self.network.focus:
            path = steadiest_path(boxes, answer.box_scores[first : last + 1].double().numpy())
        return Tube.interpolate(frames[first : last + 1], path * ([width, height] * 2), span, score)


def _upsampled(focus: Tensor) -> Tensor:
    """Each cell's log share of its frame (M, H, W), at the heatmap's size."""
    shares = focus.flatten(1).softmax(1).view_as(focus)[:, None]
    shares = functional.interpolate(shares, scale_factor=UPSAMPLING, mode="bilinear")
    return shares[:, 0].clamp(min=1e-12).log()


def _span_between(frames: Indices, first: float, last: float, bounds: Span) -> Span:
    """Like `span_of`, for a first and a last sample that need not be whole numbers."""
    between = np.concatenate([bounds[:1], (frames[:-1] + frames[1:] + 1) / 2, bounds[1:]])
    start, end = np.interp([first, last + 1], np.arange(len(between)), between).round().astype(int)
    start = min(start, bounds[1] - 1)
    return int(start), int(max(end, start + 1))
