"""Clips of a drawn person, labelled by a team that draws loose boxes, for stand-in models."""

import os
from pathlib import Path

import numpy as np

from stvgbert.datasets.records import Record
from stvgbert.files import write_json
from stvgbert.index.models import Models
from tests.zero_shot.stand_ins import BLUE, RED, BlockDetector, BlockEncoder, film, person

FRAMES = 12
SITECUSTOMIZE = """
import sys
if sys.orig_argv[1:3] == ["-m", "stvgbert"] or "--multiprocessing-fork" in sys.orig_argv:
    from tests.registry.footage import use_stand_ins
    use_stand_ins()
"""


def use_stand_ins(patch=setattr):
    patch(Models, "detector", BlockDetector())
    patch(Models, "encoder", BlockEncoder())
    patch(Models, "_embed", lambda self, model, embed, texts, keep: embed(texts))


def use_stand_ins_in_new_processes(folder, monkeypatch):
    """Each stage is a process of its own, which a fixture cannot reach."""
    (folder / "sitecustomize.py").write_text(SITECUSTOMIZE)
    monkeypatch.setenv("PYTHONPATH", f"{folder}{os.pathsep}{Path(__file__).parents[2]}")


def stand_in_params(folder):
    """The index is named after its models' files, so they need some."""
    write_json(folder / "config.json", {})
    return {"zero-shot.detector": str(folder), "zero-shot.encoder": str(folder)}


def labelled_clip(data, number, slack=8):
    """Film clip `number` unless it exists. Its label is `slack` pixels too wide on each side."""
    path, left = data / f"clip-{number}.mp4", 20 + number * 47 % 190

    def blocks(frame):
        return [(RED, person(left + frame)), (BLUE, person(220 - left, 80))]

    if not path.exists():
        film(path, FRAMES, blocks)
    boxes = np.add([person(left + frame) for frame in range(FRAMES)], [-slack, 0, slack, 0])
    return Record(
        id=path.stem,
        video=path.name,
        sentence="the person in red",
        start_frame=0,
        end_frame=FRAMES,
        boxes=boxes,
    )
