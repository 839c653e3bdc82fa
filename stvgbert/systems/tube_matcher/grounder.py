"""A saved tube matcher, answering sentences about raw videos."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import torch

from stvgbert.index.models import Models
from stvgbert.nn.device import one_thread_on_apple_gpu, pick_device
from stvgbert.nn.tokens import SentenceTokenizer
from stvgbert.proposals.proposer import Proposer
from stvgbert.proposals.store import Proposals
from stvgbert.systems.grounder import Grounder, Query
from stvgbert.systems.index_grounder import IndexGrounder
from stvgbert.systems.last_video import LastVideo
from stvgbert.systems.tube_matcher.bundle import with_bundled_models
from stvgbert.systems.tube_matcher.network import Matcher
from stvgbert.systems.tube_matcher.ranking import Ranker
from stvgbert.systems.tube_matcher.tubes import DetectedTubes, IndexedTubes
from stvgbert.tube import Span, Tube
from stvgbert.video.probe import Video

SHORT_SEGMENT = 0.1
"""A segment under this fraction of its video is analysed alone. Others use the whole video's
analysis."""


@dataclass(frozen=True)
class AnalysedPart:
    part: Span
    tubes: DetectedTubes


class DetectorMatcher(Grounder):
    """Finds its tubes with the paper's own detector and tracker."""

    def __init__(self, ranker: Ranker, proposer: Proposer) -> None:
        self.ranker, self.proposer = ranker, proposer
        self._last: LastVideo[AnalysedPart] = LastVideo()

    @one_thread_on_apple_gpu()
    @torch.inference_mode()
    def candidates(self, video: Video, queries: Sequence[Query], top: int) -> list[list[Tube]]:
        _report_long(self.ranker, queries)
        by_part: dict[Span, list[Query]] = {}
        for query in queries:
            start, end = query.bounds(video.frame_count)
            short = end - start < SHORT_SEGMENT * video.frame_count
            by_part.setdefault((start, end) if short else (0, video.frame_count), []).append(query)
        answers: dict[Query, list[Tube]] = {}
        for part, asked in by_part.items():
            answers.update(zip(asked, self._rank(video, part, asked, top), strict=True))
        return [answers[query] for query in queries]

    def _rank(self, video: Video, part: Span, queries: list[Query], top: int) -> list[list[Tube]]:
        def propose(file: IO[bytes]) -> AnalysedPart:
            self.proposer.write(video, file, part)
            return AnalysedPart(part, DetectedTubes(Proposals(file)))

        with self._last.analysis(video, propose, lambda kept: kept.part == part) as analysed:
            return self.ranker.rank(analysed.tubes, queries, top)


class IndexMatcher(IndexGrounder):
    """Takes its tubes from the video's index entry."""

    def __init__(self, ranker: Ranker, models: Models) -> None:
        super().__init__(models)
        self.ranker = ranker

    @one_thread_on_apple_gpu()
    def candidates(self, video: Video, queries: Sequence[Query], top: int) -> list[list[Tube]]:
        _report_long(self.ranker, queries)
        tubes = IndexedTubes(self.index_of(video), self.ranker.network.config.feature_width)
        with torch.inference_mode():
            return self.ranker.rank(tubes, queries, top)


def _report_long(ranker: Ranker, queries: Sequence[Query]) -> None:
    if isinstance(ranker.reader, SentenceTokenizer):
        ranker.reader.report_long([query.sentence for query in queries])


def load(folder: Path) -> DetectorMatcher | IndexMatcher:
    device = pick_device()
    network = Matcher.load(folder).to(device).eval()
    config = network.config
    tokenizer = SentenceTokenizer.load(folder, config.model.max_tokens) if config.text else None
    if config.index:
        models = Models(config.index)
        return IndexMatcher(Ranker(network, tokenizer or models, device), models)
    assert config.proposals and tokenizer
    proposer = Proposer(with_bundled_models(folder, config.proposals, config.revisions))
    return DetectorMatcher(Ranker(network, tokenizer, device), proposer)
