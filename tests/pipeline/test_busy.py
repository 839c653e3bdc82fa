"""A run that is refused as busy changes nothing."""

import os
import subprocess
import sys

import pytest

from stvgbert.project.params_file import read_params
from tests.projects import PROGRAM, tiny_project

# The stage lasts until the test writes to the pipe. A second start of it fails at once.
WAITING = """
stages:
  wait:
    cmd: mkdir begun && echo begun && cat pipe
    params: [stvgbert]
"""


@pytest.mark.parametrize(
    "other", [[*PROGRAM, "run"], [sys.executable, "-m", "dvc", "repro"]], ids=["run", "dvc repro"]
)
def test_set_edits_nothing_while_another_run_is_busy(tmp_path, monkeypatch, cli, other):
    monkeypatch.chdir(root := tiny_project(tmp_path))
    (root / "dvc.yaml").write_text(WAITING)
    os.mkfifo("pipe")
    before = (root / "params.yaml").read_bytes()
    with subprocess.Popen(other, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as running:
        assert b"begun\n" in running.stdout
        try:
            refused = cli("run", "--set", "stvgbert.train.epochs=40")
        finally:
            (root / "pipe").write_text("end\n")
            running.communicate()
    assert refused.code == 1 and "another run" in refused.err.lower()
    assert (root / "params.yaml").read_bytes() == before and running.returncode == 0

    monkeypatch.setattr("stvgbert.pipeline.dvc.repro.repro", lambda *_: None)
    assert cli("run", "--set", "stvgbert.train.epochs=40").code == 0
    assert read_params(root / "params.yaml").stvgbert.train.epochs == 40
