"""A checked dataset: the records that can be used, their videos, and what was set aside."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from stvgbert.datasets.records import Record, Split, read_records, write_records
from stvgbert.files import read_json, write_json

RECORDS = "records.jsonl"
REJECTED = "rejected.jsonl"
SET_ASIDE = "set_aside.jsonl"
VIDEOS = "videos.json"


@dataclass(frozen=True)
class VideoFacts:
    """What decoding a video showed. `digest` names its content, and keys every store."""

    digest: str
    frame_count: int
    width: int
    height: int
    fps: float
    stream_digest: str | None = None
    """Of the pictures alone, so a copy in another container has the same one."""


@dataclass(frozen=True)
class Dataset:
    root: Path
    """The folder that each record's `video` is relative to."""
    records: list[Record]
    """Labels and queries. A prediction that nobody reviewed is here as a query."""
    videos: dict[str, VideoFacts]
    """By each usable record's `video`."""
    set_aside: list[Record] = field(default_factory=list)
    rejected: list[Record] = field(default_factory=list)
    """Tubes that a person turned down, kept apart so that nothing takes one for a target.

    Each has its recording's split, or none while that recording has no label.
    """

    def split(self, name: Split) -> list[Record]:
        return [record for record in self.records if record.split == name]

    def save(self, folder: Path) -> None:
        write_records(folder / RECORDS, self.records)
        write_records(folder / SET_ASIDE, self.set_aside)
        write_records(folder / REJECTED, self.rejected)
        write_json(folder / VIDEOS, {name: asdict(v) for name, v in sorted(self.videos.items())})

    @classmethod
    def load(cls, folder: Path, root: Path) -> Self:
        records, set_aside = read_records(folder / RECORDS), read_records(folder / SET_ASIDE)
        rejected = read_records(folder / REJECTED) if (folder / REJECTED).exists() else []
        return cls(root, records, load_videos(folder), set_aside, rejected)


def load_videos(folder: Path) -> dict[str, VideoFacts]:
    """A saved dataset's videos alone, for stages that have no use for its records."""
    return {name: VideoFacts(**facts) for name, facts in read_json(folder / VIDEOS).items()}


def by_video(records: Iterable[Record]) -> dict[str, list[Record]]:
    groups: dict[str, list[Record]] = {}
    for record in records:
        groups.setdefault(record.video, []).append(record)
    return groups
