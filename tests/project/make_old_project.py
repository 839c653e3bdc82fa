"""Makes a finished project in the given folder. It runs with the code and tests of 3186f77."""

# isort: skip_file
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import stvgbert
from stvgbert.cli.app import main
from stvgbert.datasets.demo.generate import generate
from stvgbert.datasets.demo.settings import DemoSettings
from stvgbert.datasets.records import write_records
from stvgbert.pipeline import retrain
from stvgbert.pipeline.params import set_params
from stvgbert.pipeline.project import Project
from stvgbert.pipeline.repro import dvc
from tests.projects import commit, tiny_project
from tests.zero_shot.test_detector import tiny_owl

SYSTEMS = ["stvgbert", "tube-matcher", "zero-shot"]


def command(*arguments):
    try:
        main(list(arguments))
    except SystemExit as end:
        assert not end.code, arguments


def make(folder):
    assert Path(stvgbert.__file__).is_relative_to(Path.cwd())
    owl = tiny_owl.__wrapped__(SimpleNamespace(mktemp=lambda name: folder / name))
    overrides = {
        "data.root": "data",
        "systems": SYSTEMS,
        "proposals.detector": "background",
        "proposals.reid": "histogram",
        "proposals.picture_side": 160,
        "zero-shot.detector": str(owl),
        "zero-shot.fps": 1,
    }
    os.chdir(root := tiny_project(folder, overrides))
    # Without the demo's mark these count as the user's own videos, whose models answer by default.
    records = generate(root / "data", DemoSettings(videos=4))
    write_records(root / "data/annotations.jsonl", [r.replace(source=None) for r in records])

    # Running the stages here and then telling DVC saves importing torch once for each.
    for stage in ("validate", "split", "frames", "features", "proposals"):
        command("stage", stage)
    for system in SYSTEMS:
        command("stage", "train", system)
        command("stage", "evaluate", system)
    dvc(root, ["commit", "--force", "--with-deps", "dvc.yaml"])

    for system in SYSTEMS[::-1]:
        command("models", "promote", system)
        model = f"artifacts/models/{system}"
        command("predict", "data", "--split=test", "--model", model, f"--out=../{system}.jsonl")
    retrain.decide(Project.open(), retrain.compare(Project.open()))
    set_params(root / "params.yaml", {"retrain.system": "tube-matcher"})
    commit(root)


if __name__ == "__main__":
    make(Path(sys.argv[1]))
