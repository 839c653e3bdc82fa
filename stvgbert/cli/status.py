"""`status`."""

import json
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def status(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Show each stage's state, recent flow runs and the model in service."""
    from stvgbert.pipeline.status import status, status_text
    from stvgbert.project.project import Project

    facts = status(Project.open().root)
    print(json.dumps(facts, indent=2) if as_json else status_text(facts))
