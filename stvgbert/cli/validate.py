"""`validate`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

app = typer.Typer()


@app.command()
def validate(
    dataset: Annotated[Path, typer.Argument(help="The dataset's folder.")],
    format: Annotated[
        Literal["tubes", "vidstg", "hcstvg"], typer.Option(help="How its labels are written.")
    ] = "tubes",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List every problem in a dataset. Exits with 1 if any record is unusable."""
    from stvgbert.datasets import validation

    result = validation.validate(dataset, validation.read_entries(dataset, format))
    print(json.dumps(result.to_json(), indent=2, ensure_ascii=False) if as_json else result)
    if result.dataset.set_aside:
        raise typer.Exit(1)
