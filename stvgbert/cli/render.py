"""`render`."""

from pathlib import Path
from typing import Annotated

import typer

from stvgbert.cli.options import Force

app = typer.Typer()


@app.command()
def render(
    dataset: Annotated[Path, typer.Argument(help="The dataset's folder.")],
    out: Annotated[Path, typer.Option(help="The folder for the videos.", file_okay=False)],
    predictions: Annotated[
        Path | None, typer.Option(help="Predicted records to draw beside the labels.")
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="Draw only this record. May be repeated.")
    ] = None,
    force: Force = False,
) -> None:
    """Draw labels, and predictions, on their videos. Prints the path of each record's file."""
    from stvgbert.datasets.rendering import render_dataset

    for path in render_dataset(dataset, out, predictions, ids or [], force):
        print(path, flush=True)
