import json
import subprocess
import sys
import time

import pytest
from ruamel.yaml import YAML

from stvgbert.errors import StvgbertError
from stvgbert.pipeline.dvc.repro import repro
from stvgbert.pipeline.dvc.stage_states import stage_states
from stvgbert.project.journal import journalled, recent_runs
from stvgbert.project.locks import exclusively
from stvgbert.project.params_file import set_params
from tests.projects import tiny_project

WAIT = "touch started; while [ -e hold ]; do sleep 0.05; done"
GRAPH = {
    "dvc.yaml": {"last": {"cmd": "cp made end", "deps": ["made"], "outs": ["end"]}},
    "stages/dvc.yaml": {
        "first": {
            "wdir": "..",
            "cmd": f"{WAIT}; cat data/* > made",
            "deps": ["data"],
            "params": ["split"],
            "outs": ["made"],
        },
        "unneeded": {"cmd": "touch spare", "outs": ["spare"]},
    },
    "ablations/dvc.yaml": {"variant": {"cmd": "touch row", "outs": ["row"]}},
}


def states(root):
    return {stage.name: (stage.state, *stage.causes) for stage in stage_states(root)}


def test_stages_before_during_and_after_a_run(tmp_path, cli, monkeypatch):
    root = tiny_project(tmp_path, {"systems": ["tube-matcher"]})
    monkeypatch.chdir(root)
    names = ["demo", "validate", "split", "proposals", "teach", "train-tube-matcher"]
    assert json.loads(cli("status", "--json").out) == {
        "stages": [
            {"name": name, "state": "not run", "causes": []}
            for name in (*names, "evaluate@tube-matcher")
        ],
        "flow_runs": [],
        "in_service": None,
    }

    for file, stages in GRAPH.items():
        YAML().dump({"stages": stages}, root / file)
    (root / "data" / "a").write_text("one")
    (root / "hold").touch()
    with subprocess.Popen([sys.executable, "-m", "dvc", "repro", "--quiet"]) as running:
        try:
            while running.poll() is None and not (root / "started").exists():
                time.sleep(0.05)
            assert states(root) == {"first": ("running",), "last": ("not run",)}
        finally:
            (root / "hold").unlink()
    assert states(root) == {"first": ("up to date",), "last": ("up to date",)}

    for content in ("two", "longer"):
        (root / "data" / "a").write_text(content)
        assert states(root) == {"first": ("changed", "data"), "last": ("waiting", "first")}
    repro(root, ["stages/dvc.yaml:first", "ablations/dvc.yaml:variant"])
    set_params(root / "params.yaml", {"split.seed": 5})
    (root / "ablations" / "row").unlink()
    assert states(root) == {
        "first": ("changed", "split"),
        "last": ("changed", "made"),
        "variant": ("changed", "row is missing"),
    }


def test_the_journal_tells_how_each_run_ended(tmp_path):
    with journalled(tmp_path, "train") as run:
        run.outcome = "Done."
    with pytest.raises(StvgbertError), journalled(tmp_path, "retrain"):
        raise StvgbertError("Bad data.\nDetails.")
    dying = (
        "import os, pathlib; from stvgbert.project.journal import journalled\n"
        "with journalled(pathlib.Path(), 'features'): os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", dying], cwd=tmp_path)
    with journalled(tmp_path, "report"):
        assert [(run.flow, run.state, run.outcome) for run in recent_runs(tmp_path, 9)] == [
            ("report", "running", ""),
            ("features", "interrupted", ""),
            ("retrain", "failed", "Bad data."),
            ("train", "completed", "Done."),
        ]


def test_a_second_run_is_refused_until_the_first_ends(tmp_path):
    with (
        exclusively(tmp_path, "retrain flow"),
        pytest.raises(StvgbertError, match="Another retrain flow is under way"),
        exclusively(tmp_path, "retrain flow"),
    ):
        pass
    with exclusively(tmp_path, "retrain flow"):
        pass
