"""Answering sentences from a video's tubes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from stvgbert.proposals.store import Proposal
from stvgbert.systems.few_shot.features import offset_boxes
from stvgbert.systems.grounder import Query
from stvgbert.systems.tube_matcher import filters
from stvgbert.systems.tube_matcher.inputs import (
    PairInputs,
    SentenceInputs,
    TubeInputs,
    Window,
    stack_pairs,
    stack_sentences,
    stack_tubes,
)
from stvgbert.systems.tube_matcher.network import Matcher, Outputs
from stvgbert.systems.tube_matcher.sentences import Sentence, SentenceReader, read_sentence
from stvgbert.systems.tube_matcher.tubes import COLOUR, VideoTubes
from stvgbert.systems.zero_shot.window import best_window
from stvgbert.tube import Indices, Span, Tube
from stvgbert.video.sampling import span_of

WINDOWS_AT_ONCE = 32

Inputs = TypeVar("Inputs", SentenceInputs, TubeInputs, PairInputs)


@dataclass
class ProposalScores:
    """The network's outputs for one proposal and one sentence, in the window that matched best."""

    score: float
    steps: Indices
    inside: NDArray[Any]
    """For each of those steps, the probability that it lies in the described span."""
    gender: NDArray[Any]
    colours: NDArray[Any]
    box_offsets: NDArray[Any]
    """For every step of the proposal, from all of its windows."""


@dataclass(frozen=True)
class Ranker:
    network: Matcher
    reader: SentenceReader
    device: torch.device

    def rank(self, video: VideoTubes, queries: Sequence[Query], top: int) -> list[list[Tube]]:
        """For each query, at most `top` tubes, best first."""
        groups: dict[tuple[Span | None, str | None], dict[Query, Sentence]] = {}
        for query in dict.fromkeys(queries):
            sentence = read_sentence(query.sentence, self.reader)
            groups.setdefault((query.segment, sentence.kind), {})[query] = sentence
        answers = {}
        for (segment, kind), asked in groups.items():
            proposals = [one for one in video.within(segment) if video.may_be(one, kind)]
            scored = self._score(video, proposals, list(asked.values()))
            for (query, sentence), scores in zip(asked.items(), scored, strict=True):
                order = self._choose(sentence, proposals, scores)[:top] if proposals else []
                answers[query] = [self._tube(video, proposals[n], scores[n]) for n in order]
        return [answers[query] for query in queries]

    def _score(
        self, video: VideoTubes, proposals: list[Proposal], sentences: list[Sentence]
    ) -> list[list[ProposalScores]]:
        """For each sentence, the scores of each proposal. Each tube is encoded only once."""
        network = self.network
        # Sentences are encoded one by one, so that rounding never depends on the other sentences.
        texts = [self._on_device(stack_sentences([sentence])) for sentence in sentences]
        words = [network.encode_sentences(text) for text in texts]
        best: list[dict[int, ProposalScores]] = [{} for _ in sentences]
        waiting = _windows(video, proposals, network.config.model.max_boxes)
        while batch := list(islice(waiting, WINDOWS_AT_ONCE)):
            windows = [window for _, window in batch]
            tubes = self._on_device(stack_tubes(windows))
            boxes = network.encode_tubes(tubes)
            for n, sentence in enumerate(sentences):
                pairs = self._on_device(stack_pairs([sentence], [0] * len(batch), windows))
                _keep_best(best[n], batch, network.compare(words[n], texts[n], boxes, tubes, pairs))
        return [list(scored.values()) for scored in best]

    def _on_device(self, inputs: Inputs) -> Inputs:
        return type(inputs)(*(part.to(self.device) for part in inputs))

    def _choose(
        self, sentence: Sentence, proposals: list[Proposal], scored: list[ProposalScores]
    ) -> list[int]:
        """The numbers of the proposals that pass the filters, best first."""
        config, people = self.network.config, sentence.people
        kept = np.ones(len(proposals), bool)
        if config.inference.scene_filter and len(people) > 1:
            kept = filters.not_alone_in_scene(kept, [proposal.scene for proposal in proposals])
        if config.inference.attribute_filter and people:
            colours = np.array([scores.colours for scores in scored])
            kept = filters.wearing(kept, sentence.subject_colour, colours)
            if config.knows_gender:
                kept = filters.of_gender(kept, people[0], np.array([v.gender for v in scored]))
        return sorted(np.flatnonzero(kept).tolist(), key=lambda number: -scored[number].score)

    def _tube(self, video: VideoTubes, proposal: Proposal, scores: ProposalScores) -> Tube:
        config, track, span = self.network.config, proposal.track, proposal.span
        boxes = track.boxes
        if config.knows_boxes and config.inference.refine:
            boxes = video.size * offset_boxes(boxes / video.size, scores.box_offsets)
        if config.inference.trim:
            run = scores.steps[best_window(scores.inside.astype(float))]
            start, end = span_of(track.frames, run[0], run[-1], span)
            span = (start, end) if start < end else span
        return Tube.interpolate(track.frames, boxes, span, scores.score)


def _windows(
    video: VideoTubes, proposals: list[Proposal], size: int
) -> Iterator[tuple[int, Window]]:
    """Each proposal's number with each of its windows, which overlap by half."""
    for number, proposal in enumerate(proposals):
        tube, count = video.features(proposal), len(proposal.track)
        last = max(count - size, 0)
        for start in [*range(0, last, size // 2), last]:
            yield number, Window(tube, np.arange(start, min(start + size, count)))


def _keep_best(
    best: dict[int, ProposalScores], batch: list[tuple[int, Window]], outputs: Outputs
) -> None:
    scores = outputs.match.sigmoid().tolist()
    inside = outputs.inside.sigmoid().cpu().numpy()
    genders = outputs.gender.softmax(1).cpu().numpy()
    for row, (number, (tube, steps)) in enumerate(batch):
        earlier, count = best.get(number), len(steps)
        offsets = earlier.box_offsets if earlier else np.zeros((len(tube.steps), 4), np.float32)
        if earlier and scores[row] <= earlier.score:
            steps = steps[steps > earlier.steps[-1]]  # The best window's own offsets stand.
        else:
            colours = tube.steps[steps, COLOUR].mean(0).reshape(2, -1)
            best[number] = ProposalScores(
                scores[row], steps, inside[row, :count].copy(), genders[row], colours, offsets
            )
        if outputs.box_offsets is not None:
            offsets[steps] = outputs.box_offsets[row, count - len(steps) : count].cpu().numpy()
