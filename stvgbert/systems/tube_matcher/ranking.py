"""Answering sentences from a video's proposals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from stvgbert.language import description
from stvgbert.nn.tokens import SentenceTokenizer
from stvgbert.proposals.store import Proposal, Proposals
from stvgbert.systems.grounder import Query
from stvgbert.systems.tube_matcher import filters
from stvgbert.systems.tube_matcher.inputs import (
    SentenceInputs,
    TubeInputs,
    named_colours,
    stack,
    tube_features,
)
from stvgbert.systems.tube_matcher.network import Matcher
from stvgbert.tube import Span, Tube
from stvgbert.video.sampling import span_of

WINDOWS_AT_ONCE = 32


@dataclass
class ProposalScores:
    """The network's outputs for one proposal and one sentence, in the window that matched best."""

    score: float
    window: slice
    inside: NDArray[Any]
    """For each box in the window, the probability that it lies in the described span."""
    gender: NDArray[Any]
    colours: NDArray[Any]


@dataclass(frozen=True)
class Ranker:
    network: Matcher
    tokenizer: SentenceTokenizer
    device: torch.device

    def rank(self, video: Proposals, queries: Sequence[Query], top: int) -> list[list[Tube]]:
        """For each query, at most `top` tubes, best first."""
        by_segment: dict[Span | None, list[Query]] = {}
        for query in dict.fromkeys(queries):
            by_segment.setdefault(query.segment, []).append(query)
        answers = {}
        for segment, asked in by_segment.items():
            proposals = video.within(segment)
            scored = self._score(video, proposals, [query.sentence for query in asked])
            for query, of_query in zip(asked, scored, strict=True):
                answers[query] = self._choose(query.sentence, proposals, of_query, top)
        return [answers[query] for query in queries]

    def _score(
        self, video: Proposals, proposals: list[Proposal], sentences: list[str]
    ) -> list[list[ProposalScores]]:
        """For each sentence, the scores of each proposal. Each tube is encoded only once."""
        network, device = self.network, self.device
        # Sentences are encoded one by one, so that rounding never depends on the other sentences.
        encoded = [self._encode(sentence) for sentence in sentences]
        texts = [(network.encode_sentences(sentence), sentence) for sentence in encoded]
        best: list[dict[int, ProposalScores]] = [{} for _ in sentences]
        windows = _windows(proposals, network.config.model.max_boxes)
        while batch := list(islice(windows, WINDOWS_AT_ONCE)):
            tracks = [proposals[number].track[window] for number, window in batch]
            features = [tube_features(track, video) for track in tracks]
            colours = [tube.colours.mean(0) for tube in features]
            tubes = TubeInputs(*(part.to(device) for part in stack(features)))
            boxes = network.encode_tubes(tubes)
            sentence_index = torch.zeros(len(batch), dtype=torch.long, device=device)
            for (words, sentence), scored in zip(texts, best, strict=True):
                outputs = network.compare(words, sentence, sentence_index, boxes, tubes)
                scores = outputs.match.sigmoid().tolist()
                inside = outputs.inside.sigmoid().cpu().numpy()
                genders = outputs.gender.softmax(1).cpu().numpy()
                for row, (number, window) in enumerate(batch):
                    if number not in scored or scores[row] > scored[number].score:
                        probabilities = inside[row, : len(tracks[row])].copy()
                        scored[number] = ProposalScores(
                            scores[row], window, probabilities, genders[row], colours[row]
                        )
        return [list(scored.values()) for scored in best]

    def _encode(self, sentence: str) -> SentenceInputs:
        named = torch.from_numpy(named_colours(description.describe(sentence).people))[None]
        parts = (*self.tokenizer.encode([sentence]), named)
        return SentenceInputs(*(part.to(self.device) for part in parts))

    def _choose(
        self, sentence: str, proposals: list[Proposal], scored: list[ProposalScores], top: int
    ) -> list[Tube]:
        if not proposals:
            return []
        config, people = self.network.config, description.describe(sentence).people
        kept = np.ones(len(proposals), bool)
        if config.inference.scene_filter and len(people) > 1:
            kept = filters.not_alone_in_scene(kept, [proposal.scene for proposal in proposals])
        if config.inference.attribute_filter and people:
            kept = filters.wearing(
                kept, named_colours(people), np.array([v.colours for v in scored])
            )
            if config.knows_gender:
                kept = filters.of_gender(kept, people[0], np.array([v.gender for v in scored]))
        order = sorted(np.flatnonzero(kept), key=lambda number: -scored[number].score)
        return [self._tube(proposals[number], scored[number]) for number in order[:top]]

    def _tube(self, proposal: Proposal, scores: ProposalScores) -> Tube:
        tube = proposal.tube(scores.score)
        if not self.network.config.inference.trim:
            return tube
        first, last = (scores.window.start + step for step in likeliest_run(scores.inside))
        trimmed = tube.within(span_of(proposal.track.frames, first, last, proposal.span))
        return trimmed if len(trimmed) else tube


def likeliest_run(probabilities: NDArray[Any]) -> tuple[int, int]:
    """The first and last step of the run with the highest expected IoU with the true span.

    Where the probabilities are all alike, that is the whole tube, which is the paper's answer.
    """
    sums = np.concatenate([[0], np.cumsum(probabilities.clip(1e-6), dtype=float)])
    first, last = np.triu_indices(len(probabilities))
    shared = sums[last + 1] - sums[first]
    best = (shared / (last + 1 - first + sums[-1] - shared)).argmax()
    return int(first[best]), int(last[best])


def _windows(proposals: list[Proposal], size: int) -> Iterator[tuple[int, slice]]:
    """Each proposal's number with each of its windows, which overlap by half."""
    for number, proposal in enumerate(proposals):
        last = max(len(proposal.track) - size, 0)
        for start in [*range(0, last, size // 2), last]:
            yield number, slice(start, start + size)
