"""Tube generation (section 3.4) over a stream of frames, in bounded memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stvgbert.nn.tokens import SentenceTokenizer
from stvgbert.systems.grounder import Query
from stvgbert.systems.one_stage.branches import segment_edges, subcell_peaks
from stvgbert.systems.one_stage.network import Stvgbert
from stvgbert.systems.one_stage.targets import cells_to_boxes
from stvgbert.tube import Indices, Span, Tube
from stvgbert.video.sampling import samples_in, span_of

SENTENCES_PER_PASS = 16
FRAMES_PER_BOX_PASS = 32
DEFERRED_BYTES = 64 * 2**20
"""The box head is deferred until the span is known, so that it can skip the frames outside it.
When the features kept for it exceed this size, it runs on the oldest ones straight away."""


def best_span(boundaries: Tensor) -> tuple[int, int, float]:
    """From start and end logits (N, 2): the likeliest first <= last, and its score.

    The score is the geometric mean of the start's and the end's probabilities.
    """
    start, end = functional.logsigmoid(boundaries).unbind(1)
    best_start, where = start.cummax(0)
    total, last = (best_start + end).max(0)
    return int(where[last]), int(last), float((total / 2).exp())


@dataclass
class PartialAnswer:
    """One sentence's results so far, over the samples of its segment."""

    boundaries: Tensor
    boxes: Tensor
    """As fractions of the picture's width and height."""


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
        self.answers = [
            PartialAnswer(
                torch.zeros(len(samples), 2), torch.tensor([[0.0, 0, 1, 1]]).repeat(len(samples), 1)
            )
            for samples in self.ranges
        ]
        ids, word_mask = tokenizer.encode([query.sentence for query in queries])
        self.word_mask = word_mask.to(self.device)
        self.text = network.fusion.encode_text(ids.to(self.device), self.word_mask)
        self.deferred: list[tuple[PartialAnswer, int, Tensor]] = []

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
        length = self.network.config.model.clip_frames
        query_indices: dict[range, list[int]] = {}
        for index, samples in enumerate(self.ranges):
            query_indices.setdefault(samples, []).append(index)
        clips: dict[range, list[Tensor]] = {samples: [] for samples in query_indices}
        maps = (one for chunk in features for one in chunk)
        for sample, one in zip(self.needed.tolist(), maps, strict=True):
            for samples, clip in clips.items():
                if sample in samples:
                    clip.append(one)
                    if len(clip) == length or sample == samples[-1]:
                        offset = sample + 1 - len(clip) - samples.start
                        self._read_clip(torch.stack(clip), query_indices[samples], offset)
                        clip.clear()
        return [self._tube(index, width, height, trim) for index in range(len(self.answers))]

    def _read_clip(self, clip: Tensor, query_indices: list[int], offset: int) -> None:
        network = self.network
        unpadded = torch.ones(1, len(clip), dtype=torch.bool, device=self.device)
        embedded = network.fusion.embedding(clip.to(self.text), unpadded)
        edges = segment_edges(offset, len(clip), len(self.ranges[query_indices[0]])).to(self.device)
        for rows in torch.tensor(query_indices).split(SENTENCES_PER_PASS):
            frame_mask = unpadded.expand(len(rows), -1)
            clips = embedded.expand(len(rows), -1, -1, -1)
            visual, sentence = network.fusion(
                clips, frame_mask, self.text[rows], self.word_mask[rows]
            )
            answers = [self.answers[row] for row in rows.tolist()]
            if network.temporal:
                boundaries = network.temporal(visual, frame_mask, sentence, edges[None]).cpu()
                for answer, logits in zip(answers, boundaries, strict=True):
                    answer.boundaries[offset : offset + len(clip)] = logits
            if network.spatial:
                for answer, fused in zip(answers, visual, strict=True):
                    self.deferred.append((answer, offset, fused.unflatten(1, clip.shape[1:3])))
            while sum(fused.nbytes for _, _, fused in self.deferred) > DEFERRED_BYTES:
                self._find_boxes(*self.deferred.pop(0))

    def _find_boxes(self, answer: PartialAnswer, offset: int, fused: Tensor) -> None:
        assert self.network.spatial is not None
        for part in fused.split(FRAMES_PER_BOX_PASS):
            heatmaps, cells, sizes = self.network.spatial(part)
            boxes = cells_to_boxes(subcell_peaks(heatmaps, cells), sizes, *heatmaps.shape[1:])
            answer.boxes[offset : offset + len(part)] = boxes.cpu()
            offset += len(part)

    def _tube(self, index: int, width: int, height: int, trim: bool) -> Tube:
        answer, samples = self.answers[index], self.ranges[index]
        first, last, score = 0, len(samples) - 1, 0.0
        if self.network.temporal and trim:
            first, last, score = best_span(answer.boundaries)
        for owner, offset, fused in self.deferred:
            begin, end = max(first - offset, 0), last + 1 - offset
            if owner is answer and begin < min(end, len(fused)):
                self._find_boxes(answer, offset + begin, fused[begin:end])
        frames = self.frames[samples.start : samples.stop]
        span: Span = span_of(frames, first, last, self.bounds[index])
        boxes = answer.boxes[first : last + 1].numpy() * ([width, height] * 2)
        return Tube.interpolate(frames[first : last + 1], boxes, span, score)
