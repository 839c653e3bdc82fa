"""`parse`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def parse(sentence: Annotated[str, typer.Argument(help="In English, in quotes.")]) -> None:
    """Print each person's gender, clothing colour and garment, subject first."""
    from stvgbert.language import people

    if not sentence.strip():
        raise typer.BadParameter("it is empty. Describe someone.", param_hint="SENTENCE")
    print(json.dumps({"people": [asdict(person) for person in people.parse(sentence)]}))
