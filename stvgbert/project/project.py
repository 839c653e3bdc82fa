"""A project folder: its parameters, and where each stage puts what it makes."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from stvgbert.errors import StvgbertError
from stvgbert.project.params import Params
from stvgbert.project.params_file import Overrides, read_params
from stvgbert.project.videos import ReplacedVideo, replaced_videos

if TYPE_CHECKING:
    from stvgbert.datasets.dataset import Dataset
    from stvgbert.datasets.records import Record

PARAMS = "params.yaml"
TAUGHT_ANSWERS = "answers.jsonl"
GRAPH_FILES = ("dvc.yaml", "stages/dvc.yaml", "ablations/dvc.yaml")
VERSION_FILE = "stvgbert.version"
"""In a project made by `init`, what the stages depend on in place of the source."""


def find_root(start: Path | None = None) -> Path | None:
    """The project that `start`, or the current folder, lies in."""
    start = (start or Path.cwd()).resolve()
    marks = (PARAMS, "dvc.yaml", "stages/dvc.yaml")
    return next((f for f in (start, *start.parents) if all((f / m).is_file() for m in marks)), None)


def require_root(start: Path | None = None) -> Path:
    if root := find_root(start):
        return root
    raise StvgbertError(
        f"{start or Path.cwd()} is not in a stvgbert project. "
        "Go to one, or make one with `stvgbert init DIR`."
    )


@dataclass(frozen=True)
class Project:
    root: Path
    params: Params

    @classmethod
    def open(cls, start: Path | None = None, overrides: Overrides | None = None) -> Self:
        root = require_root(start)
        return cls(root, read_params(root / PARAMS, overrides))

    @property
    def data(self) -> Path:
        """The raw dataset. Only ever read."""
        return self.root / self.params.data.root

    @property
    def artifacts(self) -> Path:
        """What DVC stages make and DVC caches."""
        return self.root / "artifacts"

    @property
    def checked(self) -> Path:
        """The validated dataset, before splitting."""
        return self.artifacts / "checked"

    @property
    def dataset_folder(self) -> Path:
        return self.artifacts / "dataset"

    @property
    def taught(self) -> Path:
        """The teacher's answers, and its provenance."""
        return self.artifacts / "taught"

    @property
    def scratch(self) -> Path:
        """This machine's state, unknown to git and DVC: checkpoints, locks, probe results."""
        return self.root / ".stvgbert"

    @property
    def index_folders(self) -> tuple[Path, ...]:
        """Wherever the project may hold index entries. The tube matcher's proposals can be such."""
        return self.scratch / "index", self.artifacts / "index", self.artifacts / "proposals"

    def dataset(self) -> "Dataset":
        """The validated and split dataset."""
        from stvgbert.datasets.dataset import Dataset

        return Dataset.load(self.dataset_folder, self.data)

    def require_unchanged(self, dataset: "Dataset", records: Iterable["Record"]) -> None:
        """Call this after reading these records' videos, and before recording a result."""
        digests = {str(dataset.root / r.video): dataset.videos[r.video].digest for r in records}
        if replaced := replaced_videos(self.root, digests):
            raise ReplacedVideo(replaced[0])

    def model(self, name: str) -> Path:
        return self.artifacts / "models" / name

    def predictions(self, name: str) -> Path:
        """A folder."""
        return self.artifacts / "predictions" / name

    def metrics(self, name: str) -> Path:
        return self.root / "metrics" / f"{name}.json"

    def plot(self, name: str, kind: str) -> Path:
        return self.root / "metrics" / "plots" / f"{name}-{kind}.csv"
