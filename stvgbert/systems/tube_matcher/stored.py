"""The stored tubes of a dataset's videos."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from stvgbert.datasets.dataset import VideoFacts
from stvgbert.datasets.records import Record
from stvgbert.index.entry_file import read_index
from stvgbert.index.settings import IndexSettings
from stvgbert.proposals.settings import ProposalSettings
from stvgbert.proposals.store import Proposals
from stvgbert.store import VideoStore
from stvgbert.systems.tube_matcher.tubes import (
    DetectedTubes,
    IndexedTubes,
    TubeFeatures,
    VideoTubes,
)
from stvgbert.tube import Span

MEMORY_BYTES = 1 << 29
"""The features of this many bytes stay in memory. The rest are read each time."""


@dataclass
class StoredTubes:
    facts: dict[str, VideoFacts]
    store: VideoStore
    source: ProposalSettings | IndexSettings
    """What made the store's files."""
    _kept: dict[tuple[str, Span | None, int], TubeFeatures] = field(default_factory=dict)
    _kept_bytes: int = 0

    def open(self, video: str) -> VideoTubes:
        path = self.store.path(self.facts[video].digest)
        if isinstance(self.source, IndexSettings):
            return _indexed(path, self.embedding_width)
        return _detected(path)

    @cached_property
    def embedding_width(self) -> int:
        """Of the index's encoder. An entry without crops does not tell, so several may be read."""
        entries = (read_index(self.store.path(facts.digest)) for facts in self.facts.values())
        tracks = (track for entry in entries for track in entry.tracks)
        return next((one.embeddings.shape[1] for one in tracks if len(one.embeddings)), 1)

    @property
    def is_full(self) -> bool:
        return self._kept_bytes >= MEMORY_BYTES

    def features(self, record: Record, number: int) -> TubeFeatures:
        """Of the tube with this number, among those within the record's segment."""
        key = record.video, record.segment, number
        if (tube := self._kept.get(key)) is None:
            video = self.open(record.video)
            tube = video.features(video.within(record.segment)[number])
            if not self.is_full:
                self._kept[key] = tube
                self._kept_bytes += tube.features.nbytes + tube.steps.nbytes
        return tube


@lru_cache(maxsize=64)
def _indexed(path: Path, embedding_width: int) -> IndexedTubes:
    return IndexedTubes(read_index(path), embedding_width)


@lru_cache(maxsize=512)
def _detected(path: Path) -> DetectedTubes:
    return DetectedTubes(Proposals(path))
