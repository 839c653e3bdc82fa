"""`run` and `stage`."""

import typer

app = typer.Typer()
