"""What every system offers."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from stvgbert.errors import StvgbertError
from stvgbert.limits import MAX_SENTENCE_LENGTH
from stvgbert.tube import Span, Tube
from stvgbert.video.probe import Video, probe

VideoPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Query:
    """All that a system may know about a record: never its answer."""

    sentence: str
    segment: Span | None = None

    def bounds(self, frame_count: int) -> Span:
        """The frames to search."""
        start, end = self.segment or (0, frame_count)
        return start, min(end, frame_count)

    def fault(self, frame_count: int) -> str | None:
        """Why this cannot be asked of a video of that length, and the remedy."""
        start, end = self.bounds(frame_count)
        if not 0 <= start < end:
            return (
                f"the segment {self.segment} holds none of the video's {frame_count} frames. "
                "Give [start, end) in frames counted from 0."
            )
        return sentence_fault(self.sentence)


class Grounder(Protocol):
    """A system implements `candidates`, and inherits the rest."""

    name: str | None = None
    """What its answers give as their `model`."""
    min_score: float = 0.0
    """A candidate that scores lower is turned down."""

    def candidates(self, video: Video, queries: Sequence[Query], top: int) -> list[list[Tube]]:
        """For each query, at most `top` tubes, best first, however low they score."""
        ...

    def explain(self, video: VideoPath, sentence: str, segment: Span | None = None) -> str:
        """What was searched for and the leading candidates' evidence, as lines of text."""
        return f"{self.name} is a network that gives no reasons. Zero-shot and few-shot models do."

    def ground(
        self,
        video: VideoPath,
        sentence: str,
        segment: Span | None = None,
        min_score: float | None = None,
    ) -> Tube:
        """The tube that `sentence` describes, or the empty tube if nothing matches."""
        return self.ground_all(video, [Query(sentence, segment)], min_score)[0]

    def ground_all(
        self, video: VideoPath, queries: Sequence[Query | str], min_score: float | None = None
    ) -> list[Tube]:
        """One tube per query, from one pass over the video."""
        return [tubes[0] for tubes in self.rank(video, queries, 1, min_score)]

    def rank(
        self,
        video: VideoPath,
        queries: Sequence[Query | str],
        top: int,
        min_score: float | None = None,
    ) -> list[list[Tube]]:
        """For each query, up to `top` tubes that reach `min_score`; or else the empty tube."""
        check_limits(top, min_score)
        if isinstance(queries, str | Query):
            queries = [queries]
        asked = [Query(query) if isinstance(query, str) else query for query in queries]
        probed = checked_video(video, asked)
        floor = self.min_score if min_score is None else min_score
        ranked = []
        for tubes in self.candidates(probed, asked, top) if asked else []:
            kept = [tube for tube in tubes if tube.score >= floor]
            kept = kept or [Tube.empty(tubes[0].score if tubes else 0.0)]
            ranked.append([self.finished(tube, probed.times) for tube in kept])
        return ranked

    def finished(self, tube: Tube, times: NDArray[np.float64]) -> Tube:
        """With its times in seconds, and this model's name."""
        start, end = times[list(tube.span)].tolist()
        return replace(tube, start_seconds=start, end_seconds=end, model=self.name)


def checked_video(video: VideoPath, queries: Sequence[Query]) -> Video:
    """The probed video, if every query can be asked of it."""
    probed = probe(Path(video))
    for query in queries:
        if fault := query.fault(probed.frame_count):
            raise StvgbertError(f"{video}: {fault}")
    return probed


def check_limits(top: int, min_score: float | None) -> None:
    if top < 1:
        raise StvgbertError(f"`top` is {top}. Ask for at least one tube.")
    if min_score is not None and not 0 <= min_score <= 1:
        raise StvgbertError(f"`min_score` is {min_score}. Give a score from 0 to 1.")


def sentence_fault(sentence: str) -> str | None:
    """Why nothing can be searched for with this sentence, and the remedy."""
    if not sentence.strip():
        return "the sentence is empty. Say who or what to look for."
    if not any(map(str.isalnum, sentence)):
        return "the sentence has no letter or digit. Say who or what to look for."
    if len(sentence) > MAX_SENTENCE_LENGTH:
        return f"the sentence is over {MAX_SENTENCE_LENGTH} characters long. Shorten it."
    return None
