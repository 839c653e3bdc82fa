import shutil

import pytest

import stvgbert
from tests.search.footage import fill
from tests.web.driving import client_of
from tests.zero_shot.stand_ins import stand_in_grounder


def use_stand_in_grounder(patch):
    patch.setattr("stvgbert.systems.zero_shot.grounder.load", lambda _: stand_in_grounder())


@pytest.fixture(scope="session")
def indexed(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        use_stand_in_grounder(patch)
        patch.chdir(folder := fill(tmp_path_factory.mktemp("indexed")))
        stvgbert.Library(folder).update()
    return folder


@pytest.fixture
def folder(indexed, tmp_path, monkeypatch):
    """Three indexed videos, with no labels and no project."""
    use_stand_in_grounder(monkeypatch)
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(indexed, tmp_path / "footage")


@pytest.fixture
def client(folder):
    with client_of(folder) as opened:
        yield opened
