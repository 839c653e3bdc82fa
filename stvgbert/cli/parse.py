"""`parse`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def parse(sentence: Annotated[str, typer.Argument(help="In English, in quotes.")]) -> None:
    """Show how a sentence is read: its people, subject, action and caption."""
    from stvgbert.language.description import describe

    if not sentence.strip():
        raise typer.BadParameter("it is empty. Describe someone.", param_hint="SENTENCE")
    description = asdict(describe(sentence))
    print(json.dumps({"people": description.pop("people"), **description}, default=sorted))
