import shutil

import pytest

from tests.factories import make_dataset, make_record
from tests.projects import tiny_project


@pytest.fixture(scope="session")
def blank(tmp_path_factory):
    overrides = {"data.root": "data", "split.test": 0.3}
    root = tiny_project(tmp_path_factory.mktemp("stages"), overrides)
    names = "abcdef"
    make_dataset(root / "data", [make_record(name, video=f"videos/{name}.mp4") for name in names])
    return root


@pytest.fixture
def stage(blank, tmp_path, monkeypatch, cli):
    """Runs stages in this process, in a project of six videos, and returns the last one's log."""
    monkeypatch.chdir(shutil.copytree(blank, tmp_path / "project"))

    def run(*names, code=0):
        for name in names:
            done = cli("stage", *name.split())
            assert done.code == code, done.err
        return done.err

    return run
