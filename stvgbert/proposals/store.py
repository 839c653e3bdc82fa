"""A video's proposals in one file.

The file holds one raw row per detection, written as the video is read, and then an .npz archive of
the tracks. Rows stay on disk until they are asked for, so a long video takes little memory.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import IO, Any, Self
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from stvgbert.errors import StvgbertError
from stvgbert.language.vocabulary import COLOURS
from stvgbert.nn.hub import model_revision
from stvgbert.proposals.settings import ProposalSettings
from stvgbert.proposals.track import Track
from stvgbert.store import VideoStore
from stvgbert.tube import Indices, Span, Tube

FORMAT_VERSION = 1
TRACK_PARTS = [part.name for part in fields(Track)]


def proposal_store(folder: Path, settings: ProposalSettings) -> VideoStore:
    weights = [model_revision(name) for name in settings.models()]
    return VideoStore(folder, ".tubes", FORMAT_VERSION, [settings.model_dump(), weights])


def row_type(feature_width: int) -> np.dtype[Any]:
    return np.dtype([("features", "<f2", feature_width), ("colours", "<f2", (2, len(COLOURS)))])


@dataclass(frozen=True, eq=False)
class Proposal:
    track: Track
    """In the video's own pixels."""
    span: Span
    scene: Span

    def tube(self, score: float = 0) -> Tube:
        return Tube.interpolate(self.track.frames, self.track.boxes, self.span, score)

    def within(self, bounds: Span) -> Self | None:
        """The part inside `bounds`. If that falls between two steps, it keeps those two."""
        start, end = max(self.span[0], bounds[0]), min(self.span[1], bounds[1])
        if start >= end:
            return None
        first, after = np.searchsorted(self.track.frames, (start, end))
        steps = slice(first, after) if first < after else slice(max(first - 1, 0), after + 1)
        return replace(self, track=self.track[steps], span=(start, end))


def write_index(
    file: IO[bytes], proposals: Sequence[Proposal], size: tuple[int, int], feature_width: int
) -> None:
    """Finish a file whose rows are written. `size` is the video's width and height."""
    parts = {
        name: np.concatenate([getattr(p.track, name) for p in proposals] or [[]])
        for name in TRACK_PARTS
    }
    table = np.array([(len(p.track), *p.span, *p.scene) for p in proposals], np.int64)
    np.savez(file, allow_pickle=False, table=table, facts=[*size, feature_width], **parts)
    file.flush()


class Proposals:
    """A finished file, by its path or open."""

    def __init__(self, source: Path | IO[bytes]) -> None:
        self._source = source
        try:
            with NpzFile(source) as index:  # type: ignore[arg-type]
                steps = Track(*(index[name] for name in TRACK_PARTS))
                table, facts = index["table"].tolist(), index["facts"].tolist()
        except (FileNotFoundError, BadZipFile, KeyError):
            raise StvgbertError(
                f"{source} is missing or damaged. Delete it and run `stvgbert run proposals`."
            ) from None
        self.width, self.height, self.feature_width = facts
        self.all: list[Proposal] = []
        first = 0
        for length, start, end, *scene in table:
            self.all.append(Proposal(steps[first : first + length], (start, end), tuple(scene)))
            first += length

    def within(self, bounds: Span | None) -> list[Proposal]:
        if bounds is None:
            return self.all
        return [part for proposal in self.all if (part := proposal.within(bounds))]

    def rows(self, detections: Indices) -> NDArray[Any]:
        """`features` (N, C) and `colours` (N, 2, 11) of a track's `detections`."""
        count = int(detections.max()) + 1
        stored = np.memmap(self._source, row_type(self.feature_width), "r", shape=count)
        return np.asarray(stored[detections])
