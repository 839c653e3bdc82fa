"""The model registry: which versions exist, which is in service, and why.

Git tracks the index and DVC each version's folder. The index is only ever replaced whole, after
the folders that it names are complete, so a reader needs no lock.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from stvgbert.errors import StvgbertError
from stvgbert.files import read_json, write_json
from stvgbert.project.locks import exclusively
from stvgbert.settings import Settings, explain

FORMAT_VERSION = 1
REGISTRY = "registry"
INDEX = "index.json"
WEIGHTS = "weights_digest"
"""The key, among the new model's scores in a decision, that says which model it was."""


class Version(Settings):
    name: str = Field(pattern=r"^v[0-9]+$")
    digest: str = Field(pattern=r"^[0-9a-f]+$")
    """Of the model's files."""
    system: str
    created: str
    git_commit: str | None
    """The project's, when the version was made; it ends in `-dirty` if files had changed."""
    data_hash: str | None
    demo: bool
    params: dict[str, Any]
    metrics: dict[str, dict[str, Any]]
    """By split."""

    def folder(self, root: Path) -> Path:
        # Two git branches may each have a v2, and share this untracked folder's parent.
        return root / REGISTRY / f"{self.name}-{self.digest[:8]}"

    def fetched(self, root: Path) -> Path:
        """The folder, which a new clone has yet to pull."""
        if (folder := self.folder(root)).is_dir():
            return folder
        raise StvgbertError(
            f"The files of model {self.name} are not in {folder}. "
            f"Fetch them with `dvc pull {REGISTRY}/{folder.name}.dvc`."
        )


class Decision(Settings):
    """What `retrain` made of one new model."""

    at: str
    system: str
    inputs: str
    """A fingerprint of the data and settings, by which the next run sees that nothing is new."""
    promoted: str | None
    """The version that the new model became, if it won."""
    reason: str
    scores: dict[str, dict[str, Any]]
    """The held-out metrics of `new`, and of each model that it was compared with."""

    def __str__(self) -> str:
        outcome = f"Promoted {self.promoted}" if self.promoted else "Refused"
        return f"{outcome}. {self.reason}"


class Registry(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    format: int = FORMAT_VERSION
    served: list[str] = []
    """The versions put in service and not rolled back, the current one last."""
    versions: list[Version] = []
    decisions: list[Decision] = []

    @model_validator(mode="after")
    def _serves_known_versions(self) -> Self:
        if unknown := set(self.served) - {version.name for version in self.versions}:
            raise ValueError(f"it serves {min(unknown)}, which it does not list")
        return self

    @classmethod
    def read(cls, root: Path) -> Self:
        path = root / REGISTRY / INDEX
        match saved := read_json(path) if path.exists() else {}:
            case {"format": int(version)} if version > FORMAT_VERSION:
                raise StvgbertError(
                    f"{path} is a registry of format {version}, and this release reads up to "
                    f"format {FORMAT_VERSION}. Upgrade stvgbert."
                )
        try:
            return cls.model_validate(saved)
        except ValidationError as error:
            raise StvgbertError(
                f"{path} is damaged: {explain(error)}. Restore it from git."
            ) from None

    @classmethod
    @contextmanager
    def changing(cls, root: Path) -> Iterator[Self]:
        """The registry, for one process at a time. It is saved if the block succeeds."""
        with exclusively(root, "change of the model registry", patience=60):
            registry = cls.read(root)
            yield registry
            write_json(root / REGISTRY / INDEX, registry.model_dump(mode="json"))

    @property
    def in_service(self) -> Version | None:
        return self.find(self.served[-1]) if self.served else None

    def find(self, name: str) -> Version | None:
        return next((version for version in self.versions if version.name == name), None)


def model_in_service(root: Path) -> Path | None:
    """The folder of the model that the project in `root` serves."""
    version = Registry.read(root).in_service
    return version.fetched(root) if version else None
