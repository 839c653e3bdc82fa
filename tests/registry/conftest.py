import shutil
from dataclasses import dataclass

import pytest

from stvgbert.files import file_digest, read_json, remove, write_json
from stvgbert.pipeline import promote
from stvgbert.project.project import Project
from stvgbert.registry import held_out, versions
from stvgbert.registry.provenance import Provenance
from stvgbert.systems.grounder import Grounder
from stvgbert.tube import Tube
from tests.projects import tiny_project


@dataclass
class Steady(Grounder):
    """Always the same box, from frame 0 to `end`: a model whose score a test can work out."""

    end: int

    def candidates(self, video, queries, top):
        return [[Tube.interpolate([0], [[10, 10, 30, 40]], (0, self.end))] for _ in queries]


def load_steady(folder):
    """Zero-shot, which has no weights, ends at frame 5."""
    weights = folder / "weights.json"
    return Steady(read_json(weights) if weights.exists() else 5)


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    return tiny_project(tmp_path_factory.mktemp("pristine"), {"data.root": "data"})


@pytest.fixture
def project(pristine, tmp_path, monkeypatch):
    root = shutil.copytree(pristine, tmp_path / "my project")
    monkeypatch.chdir(root)
    monkeypatch.setattr(held_out, "load_grounder", load_steady)
    monkeypatch.setattr(promote, "load_grounder", load_steady)
    return Project.open()


@pytest.fixture
def without_dvc(monkeypatch):
    """For tests of decisions, to which `dvc add` would only add a second for each version."""
    monkeypatch.setattr(versions, "dvc", lambda *arguments, log: None)
    monkeypatch.setattr(promote, "stage_states", lambda root, ablations: [])


@pytest.fixture
def train(project):
    """Leaves a Steady model where the train stage would."""

    def train(end, trained_on=(), demo=False):
        folder = project.model("stvgbert")
        remove(folder)
        write_json(folder / "config.json", {"format": 1, "system": "stvgbert", "config": {}})
        write_json(folder / "weights.json", end)
        videos = [file_digest(project.data / f"{name}.mp4") for name in trained_on]
        Provenance("da7a", demo, {"end": end}, videos).write(folder)

    return train
