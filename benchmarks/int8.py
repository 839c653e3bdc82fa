"""What int8 costs a trained model: its test scores as it runs by default, and in fp32."""

import os
from pathlib import Path

import typer

import stvgbert
from benchmarks.measure import show
from stvgbert.evaluation.metrics import score
from stvgbert.nn import int8
from stvgbert.project.project import Project
from stvgbert.systems.predict import predict_what_we_can


def main(project: Path, system: str = "stvgbert") -> None:
    """PROJECT is one whose `dvc repro` has finished."""
    opened, scores = Project.open(project), {}
    truth = opened.dataset().split("test")
    int8.MIN_LINEAR_WIDTH = 0  # The `small` preset has no wide layer, so we convert narrow ones.
    for precision in ("", "fp32"):
        os.environ["STVGBERT_PRECISION"] = precision
        answers, _ = predict_what_we_can(stvgbert.load(opened.model(system)), opened.data, truth)
        found = score(truth, answers)
        scores[precision or "default"] = {key: found[key] for key in ("n", "m_viou", "m_tiou")}
    show(scores)


if __name__ == "__main__":
    typer.run(main)
