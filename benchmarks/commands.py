"""Every everyday command, in a project whose `dvc repro` has finished."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.measure import PROGRAM, process, show
from stvgbert.project.project import Project


def main(project: Path) -> None:
    opened = Project.open(project)
    dataset = opened.dataset()
    record, truth = dataset.split("test")[0], opened.dataset_folder / "records.jsonl"
    system = opened.params.systems[0]
    model, answers = opened.model(system), opened.predictions(system) / "test.jsonl"
    with TemporaryDirectory() as scratch:
        calls: dict[str, list[object]] = {
            "--help": [],
            "status": [],
            "parse": [record.sentence],
            "score": [truth, answers, "--split", "test"],
            "validate": [dataset.root],
            "convert": [
                answers,
                "--from=tubes",
                "--to=label-studio",
                f"--out={scratch}/tasks.json",
            ],
            "render": [dataset.root, "--out", scratch, "--id", record.id],
            "ground": [dataset.root / record.video, record.sentence, "--model", model],
            "predict": [dataset.root, "--split=test", "--model", model, f"--out={scratch}/p.jsonl"],
            "report": [],
        }
        times = {
            name: process(*PROGRAM, name, *rest, cwd=opened.root) for name, rest in calls.items()
        }
    times["dvc repro"] = process(sys.executable, "-m", "dvc", "repro", cwd=opened.root)
    show(times)


if __name__ == "__main__":
    typer.run(main)
