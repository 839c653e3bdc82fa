"""What users made with the release of commit 3186f77 works unchanged with today's code."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from stvgbert.datasets.records import read_records
from stvgbert.files import read_json
from stvgbert.project.dvc_command import dvc
from stvgbert.project.project import GRAPH_FILES, Project
from stvgbert.project.scaffold import TEMPLATE
from stvgbert.project.yaml_file import load_yaml
from tests.projects import git, stvgbert

pytestmark = pytest.mark.slow
RELEASE = "3186f77"
HERE = Path(__file__).parent
VERSIONS = {"zero-shot": "v1", "tube-matcher": "v2", "stvgbert": "v3"}
QUESTION = "data/videos/demo-0002.mp4", "The man in the red shirt waves."


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Holds the old project, and the old code's answers as <system>.jsonl."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=HERE.parents[1], capture_output=True)
    if archive.returncode:
        pytest.skip(f"the history lacks commit {RELEASE}")
    source, folder = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("old")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=source, check=True)
    # Newer PyAV lacks this option, which makes no difference to the videos used here.
    probe = source / "stvgbert/video/probe.py"
    probe.write_text(probe.read_text().replace(', metadata_errors="ignore"', ""))
    environment = os.environ | {"PYTHONPATH": str(source), "STVGBERT_PRECISION": "fp32"}
    script = [sys.executable, HERE / "make_old_project.py", folder]
    subprocess.run(script, cwd=source, env=environment, check=True)
    return folder


@pytest.fixture
def root(made, tmp_path, monkeypatch):
    monkeypatch.chdir(root := shutil.copytree(made / "project", tmp_path / "project"))
    return root


@pytest.mark.parametrize("system", ["stvgbert", "tube-matcher"])
def test_trained_models_give_the_same_answers(made, root, cli, fp32, system):
    assert cli("models", "promote", VERSIONS[system]).code == 0
    assert cli("predict", "data", "--split=test", "--out=today.jsonl").code == 0
    old, new = read_records(made / f"{system}.jsonl"), read_records(root / "today.jsonl")
    assert any(len(record.boxes) for record in old)
    for before, after in zip(old, new, strict=True):
        assert (after.id, after.span) == (before.id, before.span)
        assert after.score == pytest.approx(before.score, abs=1e-3)
        np.testing.assert_allclose(after.boxes, before.boxes, atol=0.05)


def test_each_version_in_the_registry_answers(root, cli):
    listed = json.loads(cli("models", "list", "--json").out)
    stored = read_json(root / "registry/index.json")
    for key in ("versions", "decisions"):
        assert stored[key]
        for before, after in zip(stored[key], listed[key], strict=True):
            assert before.items() <= after.items()
    for version in reversed(VERSIONS.values()):
        answer = cli("ground", *QUESTION)
        assert answer.code == 0 and f"in service, {version}" in answer.err, answer.err
        assert json.loads(answer.out)["sentence"] == QUESTION[1]
        assert cli("models", "rollback").code == 0


def test_run_and_retrain_work_with_the_old_stages_and_flows(root, cli):
    splits = read_json(root / "splits.json")
    log = stvgbert(root, "run").stderr
    assert all(f"Running stage 'evaluate@{system}'" in log for system in VERSIONS)
    assert read_json(root / "splits.json") == splits

    stvgbert(root, "flow", "retrain")
    decision = json.loads(cli("models", "list", "--json").out)["decisions"][-1]
    assert decision["system"] == "tube-matcher"
    assert set(decision["scores"]) == {"new", "v3", "zero-shot"}
    assert not git(root, "status", "--porcelain", "flows", "params.yaml", *GRAPH_FILES)


def test_init_adds_todays_stages_and_changes_no_setting(root, cli):
    def stages(folder):
        files = (load_yaml((folder / file).read_bytes(), file) for file in GRAPH_FILES)
        return {name for file in files for name in file["stages"]}

    settings = Project.open().params
    assert cli("init", ".").code == 0
    assert stages(root) >= stages(TEMPLATE) and Project.open().params == settings
    assert all(line.split()[1] == "0" for line in git(root, "diff", "--numstat").splitlines())
    dvc(root, ["dag", "--dot"])  # It fails on an unknown parameter or on outputs that overlap.
