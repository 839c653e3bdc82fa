"""What int8 costs a trained STVGBert: its test scores in fp32, and as it runs by default."""

import os
import time
from pathlib import Path

import typer

import stvgbert
from benchmarks.measure import show
from stvgbert.evaluation.metrics import score
from stvgbert.nn import int8
from stvgbert.project.project import Project
from stvgbert.systems.predict import predict_what_we_can


def main(project: Path, videos: int | None = None) -> None:
    """PROJECT has a trained `stvgbert`. With --videos, only the first test videos count."""
    opened, scores = Project.open(project), {}
    test = opened.dataset().split("test")
    chosen = sorted({record.video for record in test})[:videos]
    truth = [record for record in test if record.video in chosen]
    # The `small` preset has no wide layer. Its narrow ones stand in for those of `paper`.
    runs = {"fp32": ("fp32", 0), "default": ("", int8.MIN_LINEAR_WIDTH), "narrow too": ("", 0)}
    for name, (precision, width) in runs.items():
        os.environ["STVGBERT_PRECISION"], int8.MIN_LINEAR_WIDTH = precision, width
        grounder, began = stvgbert.load(opened.model("stvgbert")), time.process_time()
        found = score(truth, predict_what_we_can(grounder, opened.data, truth)[0])
        scores[name] = {key: found[key] for key in ("n", "m_viou", "m_tiou")}
        scores[name]["processor_seconds"] = round(time.process_time() - began, 1)
    show(scores)


if __name__ == "__main__":
    typer.run(main)
