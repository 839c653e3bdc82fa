"""`parse`."""

import typer

app = typer.Typer()
