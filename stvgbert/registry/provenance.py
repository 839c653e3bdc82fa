"""What a saved model was made from. It travels in the model's folder."""

import hashlib
from dataclasses import asdict, dataclass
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
    """The digests of the videos that it, or a model it was fine-tuned from, learned from."""
    inputs: str = ""
    """A fingerprint of the data, settings, pretrained weights and code that gave its weights."""

    @classmethod
    def of(
        cls,
        dataset: "Dataset",
        used: list["Record"],
        params: dict[str, Any],
        parent: Path | None = None,
    ) -> Self:
        seen = {dataset.videos[record.video].digest for record in used if record.split == "train"}
        if inherited := parent and cls.read(parent):
            seen.update(inherited.trained_on)
        demo = all(record.source == SOURCE for record in used)
        return cls(data_hash(dataset, used), demo, params, sorted(seen))

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """None for a model that no training stage made."""
        return cls(**read_json(folder / PROVENANCE)) if (folder / PROVENANCE).exists() else None

    def write(self, folder: Path) -> None:
        write_json(folder / PROVENANCE, asdict(self))


def data_hash(dataset: "Dataset", records: list["Record"]) -> str:
    """Changes with any of these records, its split or its video's content."""
    digest = hashlib.sha256()
    for record in records:
        digest.update(record.to_json() + dataset.videos[record.video].digest.encode())
    return digest.hexdigest()[:DIGEST_LENGTH]
