"""`init`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

ON_THE_DEMO = """\
There, `dvc repro` runs the demo. Or put your own videos in data/, and search and correct them:
  stvgbert serve
If they have labels already, train and score:
  stvgbert run --set data.root=data --set 'systems=[zero-shot, few-shot]'"""
WITH_RECORDS = """\
It is set up for the videos in data/. There, check the labels, and then train and score:
  stvgbert validate data
  stvgbert run"""
WITHOUT_RECORDS = """\
It is set up for the videos in data/, which have no annotations.jsonl yet. To search them,
correct a hit in about ten of them and retrain, run this in the project and open the page:
  stvgbert serve
`convert` reads labels from CVAT, Label Studio and MOT. For VidSTG or HC-STVG as downloaded, set
data.format in params.yaml."""


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False)]) -> None:
    """Make a project, set up for the videos in DIR/data. In an older one, add what it lacks."""
    from stvgbert.console import say
    from stvgbert.datasets.records import ANNOTATIONS
    from stvgbert.project import scaffold
    from stvgbert.project.project import Project

    older = scaffold.is_project(folder)
    added = scaffold.init(folder)
    if older:
        say("\n  ".join([f"Added to {folder}:", *added]) if added else f"{folder} lacks nothing.")
        if scaffold.holds_videos(folder) and Project.open(folder).params.data.root == "demo":
            say("It runs on the demo. For the videos in data/: stvgbert run --set data.root=data")
        return
    say(f"Made a project in {folder}.")
    if not scaffold.holds_videos(folder):
        say(ON_THE_DEMO)
    else:
        say(WITH_RECORDS if (folder / "data" / ANNOTATIONS).exists() else WITHOUT_RECORDS)
