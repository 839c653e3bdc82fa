"""A finished tiny project, with every file that the manual's examples name."""

import re
import shutil
from contextlib import chdir
from pathlib import Path

from stvgbert.datasets.formats.conversion import convert
from stvgbert.datasets.records import ANNOTATIONS, write_records
from stvgbert.pipeline.dvc.stage_call import stage_call
from stvgbert.pipeline.dvc.stage_states import stage_states
from stvgbert.systems.table import SYSTEMS
from tests.formats.downloads import unpack_hcstvg_2, unpack_vidstg
from tests.projects import commit, tiny_project
from tests.registry.footage import labelled_clip
from tests.zero_shot.stand_ins import RED, film, person


def make_workspace(folder):
    root = tiny_project(folder, {"systems": list(SYSTEMS)})
    with chdir(root):
        _run_stages()
        commit(root)
        _add_the_readers_files()
        commit(root)
    return root


def _run_stages():
    """In this process, since under DVC each would import its libraries again."""
    for stage in stage_states(Path.cwd(), ablations=False):
        name, *arguments = re.sub(r"(?<=^train)-|@", " ", stage.name).split()
        stage_call(name, arguments)()


def _add_the_readers_files():
    labels = [labelled_clip(Path("footage"), number) for number in range(2)]
    labels[0] = labels[0].replace(id="dock-7", split="test")
    for name in ("clips", "data", "my-data", "my-set", "bowling/data"):
        shutil.copytree("footage", name, dirs_exist_ok=True)
        write_records(Path(name, ANNOTATIONS), labels)
    for name in ("truth.jsonl", "tubes.jsonl"):
        write_records(Path(name), labels)
    for name in ("clip.mp4", "hall.mp4"):
        film(Path(name), 12, lambda frame: [(RED, person(200 - 8 * frame))])
    Path("queries.csv").write_text("video,sentence\nclip-0.mp4,the person in red\n")
    shutil.copytree("artifacts/models/stvgbert", "MODEL")
    unpack_vidstg(Path("data"))
    unpack_hcstvg_2(Path("data"))

    # What comes back from the labelling tools.
    for tool, source, export in [
        ("cvat", "clips", "corrected"),
        ("label-studio", "clips", "export.json"),
        ("label-studio", "bowling/data", "bowling/export.json"),
    ]:
        convert(Path(source, ANNOTATIONS), "tubes", Path(export), tool, Path(source), False)
    Path("bowling/data", ANNOTATIONS).unlink()
