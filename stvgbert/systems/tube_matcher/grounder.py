"""A saved tube matcher, answering sentences about raw videos."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import torch

from stvgbert.nn.device import pick_device
from stvgbert.nn.tokens import SentenceTokenizer
from stvgbert.proposals.proposer import Proposer
from stvgbert.proposals.store import Proposals
from stvgbert.systems.grounder import Grounder, Query
from stvgbert.systems.last_video import LastVideo
from stvgbert.systems.tube_matcher.bundle import with_bundled_models
from stvgbert.systems.tube_matcher.network import Matcher
from stvgbert.systems.tube_matcher.ranking import Ranker
from stvgbert.tube import Span, Tube
from stvgbert.video.probe import Video

SHORT_SEGMENT = 0.1
"""A segment under this fraction of its video is analysed alone. Others use the whole video's
analysis."""


@dataclass(frozen=True)
class AnalysedPart:
    part: Span
    proposals: Proposals


class MatcherGrounder(Grounder):
    def __init__(self, ranker: Ranker, proposer: Proposer) -> None:
        self.ranker, self.proposer = ranker, proposer
        self._last: LastVideo[AnalysedPart] = LastVideo()

    @torch.inference_mode()
    def candidates(self, video: Video, queries: Sequence[Query], top: int) -> list[list[Tube]]:
        self.ranker.tokenizer.report_long([query.sentence for query in queries])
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
        def analyse(file: IO[bytes]) -> AnalysedPart:
            self.proposer.write(video, file, part)
            return AnalysedPart(part, Proposals(file))

        with self._last.analysis(video, analyse, lambda kept: kept.part == part) as analysed:
            return self.ranker.rank(analysed.proposals, queries, top)


def load(folder: Path) -> MatcherGrounder:
    network, device = Matcher.load(folder), pick_device()
    tokenizer = SentenceTokenizer.load(folder, network.config.model.max_tokens)
    config = network.config
    proposer = Proposer(with_bundled_models(folder, config.proposals, config.revisions))
    return MatcherGrounder(Ranker(network.to(device).eval(), tokenizer, device), proposer)
