import json
import shutil
import subprocess
import sys

import pytest

from stvgbert.errors import StvgbertError
from stvgbert.files import read_json, write_json
from stvgbert.nn.saving import write_config
from stvgbert.pipeline.promote import promote
from stvgbert.project.dvc_command import dvc
from stvgbert.registry import versions
from stvgbert.registry.index import Registry, model_in_service
from stvgbert.registry.provenance import Provenance
from tests.projects import commit, git


def served_weights(root):
    return read_json(model_in_service(root) / "weights.json")


def test_promote_and_roll_back(project, train, cli, without_dvc):
    for end in (3, 4):
        train(end)
        assert cli("models", "promote", "stvgbert").code == 0
    train(9)
    assert served_weights(project.root) == 4

    listed = json.loads(cli("models", "list", "--json").out)
    assert [version["params"] for version in listed["versions"]] == [{"end": 3}, {"end": 4}]
    assert listed["versions"][0]["git_commit"] == git(project.root, "rev-parse", "HEAD")
    assert listed["versions"][0]["data_hash"] == "da7a"
    (marked,) = [line for line in cli("models", "list").out.splitlines() if "in service" in line]
    assert marked.split()[0] == "v2"

    assert cli("models", "rollback").out.startswith("v1")
    assert served_weights(project.root) == 3
    cli("models", "promote", "v2")
    cli("models", "promote", "v2")
    assert served_weights(project.root) == 4
    assert cli("models", "rollback").out.startswith("v1")
    assert "zero-shot" in cli("models", "rollback").out
    assert model_in_service(project.root) is None
    assert cli("models", "rollback").code == 1


def test_one_model_is_one_version(project, train, without_dvc):
    train(3)
    first = promote(project, "stvgbert")
    (first.folder(project.root) / ".DS_Store").touch()
    assert promote(project, "stvgbert") == first


def test_identical_weights_make_no_second_version(project, train, without_dvc):
    train(3)
    first = promote(project, "stvgbert")
    train(3)
    Provenance("0ther", False, {}, []).write(project.model("stvgbert"))
    (project.model("stvgbert") / "history.json").write_text("{}")
    assert promote(project, "stvgbert") == first
    assert len(Registry.read(project.root).versions) == 1


@pytest.mark.parametrize(("name", "remedy"), [("v7", "Choose from"), ("stvgbert", "run train")])
def test_a_model_that_does_not_exist_is_refused(project, cli, name, remedy):
    outcome = cli("models", "promote", name)
    assert outcome.code == 1 and remedy in outcome.err


@pytest.mark.parametrize("command", [("promote", "v1"), ("rollback",)])
def test_an_altered_version_never_goes_into_service(project, train, cli, without_dvc, command):
    train(3)
    first = promote(project, "stvgbert")
    train(4)
    promote(project, "stvgbert")
    write_json(first.folder(project.root) / "weights.json", 8)
    outcome = cli("models", *command)
    assert outcome.code == 1 and "v1 have changed" in outcome.err
    assert served_weights(project.root) == 4


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ('{"format": 2, "aliases": {}}', "format 2"),
        ('{"format": 1, "served": ["v1"]}', "serves v1"),
        ("<<<<<<< HEAD", "not valid JSON"),
        ("[]", "damaged"),
    ],
)
def test_an_unreadable_index_is_named_and_kept(project, train, cli, index, message):
    path = project.root / "registry" / "index.json"
    path.parent.mkdir()
    path.write_text(index)
    train(3)
    for command in (["status"], ["models", "list"], ["models", "promote", "stvgbert"]):
        outcome = cli(*command)
        assert outcome.code == 1 and message in outcome.err and "index.json" in outcome.err
    assert path.read_text() == index


def test_a_clone_pulls_the_model_in_service(project, train, tmp_path):
    train(3)
    pointer = f"registry/{promote(project, 'stvgbert').folder(project.root).name}.dvc"
    dvc(project.root, ["remote", "add", "--default", "ours", str(tmp_path / "remote")])
    commit(project.root)
    assert git(project.root, "ls-files", "registry").split() == ["registry/index.json", pointer]
    dvc(project.root, ["push"])

    git(tmp_path, "clone", project.root, "clone")
    with pytest.raises(StvgbertError, match=f"dvc pull {pointer}"):
        model_in_service(tmp_path / "clone")
    dvc(tmp_path / "clone", ["pull", pointer])
    assert served_weights(tmp_path / "clone") == 3


KILLED_AT = """
import os, signal, sys
from pkgutil import resolve_name
from stvgbert.pipeline import promote
from stvgbert.project.project import Project

module, name = resolve_name(sys.argv[1]), sys.argv[2]
real = getattr(module, name)

def then_die(*arguments, **options):
    real(*arguments, **options)
    os.kill(os.getpid(), signal.SIGKILL)

setattr(module, name, then_die)
promote.load_grounder = print
promote.promote(Project.open(), "zero-shot")
"""


@pytest.mark.slow
def test_a_killed_promotion_changes_nothing_and_can_be_repeated(project, train):
    train(3)
    promote(project, "stvgbert")
    write_config(project.model("zero-shot"), "zero-shot", project.params.zero_shot)
    after_copying, after_dvc = ("shutil", "copytree"), ("stvgbert.registry.versions", "dvc")
    before_the_index_is_replaced = ("pathlib:Path", "write_text")
    for moment in (after_copying, after_dvc, before_the_index_is_replaced):
        assert subprocess.run([sys.executable, "-c", KILLED_AT, *moment]).returncode == -9
        assert served_weights(project.root) == 3

    folder = promote(project, "zero-shot").folder(project.root)
    assert Registry.read(project.root).served == ["v1", "v2"]
    assert len(list(folder.parent.iterdir())) == 5  # The index, two folders and their pointers.
    shutil.rmtree(folder)
    dvc(project.root, ["checkout", f"{folder}.dvc"])
    assert versions.intact(project.root, Registry.read(project.root).in_service) == folder
