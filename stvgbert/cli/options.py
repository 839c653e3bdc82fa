"""Options that several commands share."""

from typing import Annotated

import typer

Force = Annotated[
    bool,
    typer.Option("--force", help="Replace an existing output, even if it may hold your work."),
]
