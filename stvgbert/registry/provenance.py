"""What a saved model was made from. It travels in the model's folder."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from stvgbert.datasets.demo.settings import SOURCE
from stvgbert.files import DIGEST_LENGTH, read_json, write_json

if TYPE_CHECKING:
    from stvgbert.datasets.dataset import Dataset
    from stvgbert.datasets.records import Record

PROVENANCE = "provenance.json"


@dataclass
class Provenance:
    data_hash: str
    """Of the training and validation records that it used, and their videos."""
    demo: bool
    """Whether it was trained on the synthetic demo alone."""
    params: dict[str, Any]
    trained_on: list[str]
    """The file and stream digests of the videos that taught it or chose its epoch.

    It includes those of a model that it was fine-tuned from, and those of its teacher.
    """
    inputs: str = ""
    """A fingerprint of the data, settings, pretrained weights and code that gave its weights."""
    labels: list[str] = field(default_factory=list)
    """The `label_digest` of each record that it used, from which it can be fitted again."""

    @classmethod
    def of(
        cls,
        dataset: "Dataset",
        used: list["Record"],
        params: dict[str, Any],
        parents: Sequence[Path] = (),
    ) -> Self:
        seen = {digest for record in used for digest in video_digests(dataset, record.video)}
        for inherited in filter(None, map(cls.read, parents)):
            seen.update(inherited.trained_on)
        demo = bool(used) and all(record.source == SOURCE for record in used)
        labels = sorted(label_digest(dataset, record) for record in used)
        return cls(data_hash(dataset, used), demo, params, sorted(seen), labels=labels)

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """None for a model that no training stage made."""
        return cls(**read_json(folder / PROVENANCE)) if (folder / PROVENANCE).exists() else None

    def write(self, folder: Path) -> None:
        write_json(folder / PROVENANCE, asdict(self))


def video_digests(dataset: "Dataset", name: str) -> set[str]:
    """What recognises a video: its file, and its pictures in any container."""
    video = dataset.videos[name]
    return {video.digest, video.stream_digest or video.digest}


def label_digest(dataset: "Dataset", record: "Record") -> str:
    """Changes with what a record teaches, but not with its id, its split or its video's name."""
    video = dataset.videos[record.video]
    content = record.replace(id="", video=video.stream_digest or video.digest, split=None)
    return hashlib.sha256(content.to_json()).hexdigest()[:DIGEST_LENGTH]


def data_hash(dataset: "Dataset", records: list["Record"]) -> str:
    """Changes with any of these records, its split or its video's content."""
    digest = hashlib.sha256()
    for record in records:
        digest.update(record.to_json() + dataset.videos[record.video].digest.encode())
    return digest.hexdigest()[:DIGEST_LENGTH]
