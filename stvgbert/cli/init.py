"""`init`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False)]) -> None:
    """Make a new project: git, DVC, the stages, their parameters and the flows."""
    from stvgbert.console import say
    from stvgbert.project import scaffold

    scaffold.init(folder)
    say(
        f"Made a project in {folder}. There, `dvc repro` runs the demo. For your own videos, "
        "fill data/ and set data.root to `data` in params.yaml."
    )
