import shutil

import pytest

from tests.search.footage import fill
from tests.zero_shot.stand_ins import stand_in_grounder


@pytest.fixture
def grounder(monkeypatch):
    """Also puts the stand-in models wherever the zero-shot system is loaded."""
    monkeypatch.setattr("stvgbert.systems.zero_shot.grounder.load", lambda _: stand_in_grounder())
    return stand_in_grounder()


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("originals"))


@pytest.fixture
def footage(originals, tmp_path, monkeypatch, grounder):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(originals, tmp_path / "footage")
