"""Options that several commands share."""

from typing import Annotated

import typer

Force = Annotated[
    bool,
    typer.Option("--force", help="Replace an existing output, even if it may hold your work."),
]
Model = Annotated[
    str | None,
    typer.Option(
        help="A saved model's folder, a hub id or zero-shot. "
        "The default is the project's model in service, else zero-shot."
    ),
]
Sentences = Annotated[list[str], typer.Argument(metavar="SENTENCE...")]
MinScore = Annotated[
    float | None,
    typer.Option(
        min=0, max=1, help="Turn down tubes that score lower. The default is the model's own."
    ),
]
