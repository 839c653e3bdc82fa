"""What every system offers."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from stvgbert.errors import StvgbertError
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
        if not self.sentence.strip():
            return "the sentence is empty. Say who or what to look for."
        if not 0 <= start < end:
            return (
                f"the segment {self.segment} holds none of the video's {frame_count} frames. "
                "Give [start, end) in frames counted from 0."
            )
        return None


class Grounder(Protocol):
    """A system implements `candidates`, and inherits the rest."""

    def candidates(self, video: Video, queries: Sequence[Query], top: int) -> list[list[Tube]]:
        """For each query, at most `top` tubes, best first; none if nothing matches."""
        ...

    def ground(self, video: VideoPath, sentence: str, segment: Span | None = None) -> Tube:
        """The tube that `sentence` describes, or the empty tube if nothing matches."""
        return self.ground_all(video, [Query(sentence, segment)])[0]

    def ground_all(self, video: VideoPath, queries: Sequence[Query | str]) -> list[Tube]:
        """One tube per query, from one pass over the video."""
        return [tubes[0] for tubes in self.rank(video, queries, top=1)]

    def rank(self, video: VideoPath, queries: Sequence[Query | str], top: int) -> list[list[Tube]]:
        """For each query, its answer and then the runners-up: between 1 and `top` tubes."""
        asked = [Query(query) if isinstance(query, str) else query for query in queries]
        probed = probe(Path(video))
        for query in asked:
            if fault := query.fault(probed.frame_count):
                raise StvgbertError(f"{video}: {fault}")
        return [
            [_timed(tube, probed) for tube in tubes] or [Tube.empty()]
            for tubes in (self.candidates(probed, asked, top) if asked else [])
        ]


def _timed(tube: Tube, video: Video) -> Tube:
    start, end = video.times[list(tube.span)].tolist()
    return replace(tube, start_seconds=start, end_seconds=end)
