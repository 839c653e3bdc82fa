"""A video's candidate tubes and their features, from the paper's proposals or from the index."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stvgbert.index.entry import VideoIndex
from stvgbert.index.tracks import IndexedTrack
from stvgbert.language.description import PERSON
from stvgbert.language.vocabulary import COLOURS
from stvgbert.proposals.colours import REGIONS
from stvgbert.proposals.store import Proposal, Proposals
from stvgbert.proposals.track import Track
from stvgbert.systems.few_shot.features import embeddings_at, step_geometry
from stvgbert.tube import Span
from stvgbert.vectors import Vectors

COLOUR_SHARES = 2 * len(COLOURS)
BOX, SECONDS, COLOUR = slice(0, 4), 4, slice(5, 5 + COLOUR_SHARES)
MOTION = slice(COLOUR.stop, None)
"""These four are the columns of `TubeFeatures.steps`."""
HALVES = [list(REGIONS).index(half) for half in ("top", "bottom")]


class TubeFeatures(NamedTuple):
    """One tube of T boxes."""

    features: NDArray[Any]
    """(T, C): what the image encoder saw."""
    steps: NDArray[np.float32]
    """(T, K): the box as shares of the picture, its time, its colours and any motion features."""
    aspect: float
    """The picture's width over its height."""
    vector: Vectors | None = None
    """The open-vocabulary detector's embedding of an indexed track."""


class DetectedTubes:
    """From the paper's own detector and tracker, which follow one class."""

    def __init__(self, proposals: Proposals) -> None:
        self.proposals, self.within = proposals, proposals.within
        self.size = np.array([proposals.width, proposals.height] * 2)

    def may_be(self, proposal: Proposal, kind: str | None) -> bool:
        return True

    def features(self, proposal: Proposal) -> TubeFeatures:
        rows = self.proposals.rows(proposal.track.detections)
        steps = _steps(proposal.track, self.size, rows["colours"].reshape(len(rows), -1))
        return TubeFeatures(rows["features"].copy(), steps, self.size[0] / self.size[1])


@dataclass(frozen=True, eq=False)
class IndexedProposal(Proposal):
    """Its track's `detections` are step numbers in the `indexed` one."""

    indexed: IndexedTrack


class IndexedTubes:
    """The index's tracks of people and things, with the image-text encoder's embeddings."""

    def __init__(self, index: VideoIndex, feature_width: int) -> None:
        index.encode(index.unencoded())
        self.size, self.feature_width = np.array([index.width, index.height] * 2), feature_width
        whole = (0, index.frame_count)  # The index keeps no scenes.
        self.all: list[Proposal] = []
        for one in index.tracks:
            count = len(one.frames)
            boxes = one.boxes * self.size
            track = Track(one.frames, one.seconds, boxes, np.ones(count), np.arange(count))
            self.all.append(IndexedProposal(track, one.span, whole, one))

    def within(self, bounds: Span | None) -> list[Proposal]:
        if bounds is None:
            return self.all
        return [part for proposal in self.all if (part := proposal.within(bounds))]

    def may_be(self, proposal: Proposal, kind: str | None) -> bool:
        """Whether the tube could show a subject of this kind. None is any kind."""
        assert isinstance(proposal, IndexedProposal)
        return kind is None or proposal.indexed.is_person == (kind == PERSON)

    def features(self, proposal: Proposal) -> TubeFeatures:
        assert isinstance(proposal, IndexedProposal)
        track, indexed = proposal.track, proposal.indexed
        colours = np.tile(indexed.colours[HALVES].ravel(), (len(track), 1))
        steps = _steps(track, self.size, colours, step_geometry(indexed)[track.detections])
        features = np.zeros((len(track), self.feature_width), np.float32)
        if len(indexed.embeddings):
            features = embeddings_at(indexed, track.frames)
        return TubeFeatures(features, steps, self.size[0] / self.size[1], indexed.vector)


VideoTubes = DetectedTubes | IndexedTubes


def _steps(track: Track, size: NDArray[Any], *more: NDArray[Any]) -> NDArray[np.float32]:
    columns = [track.boxes / size, track.seconds - track.seconds[0], *more]
    return np.column_stack(columns).astype(np.float32)
