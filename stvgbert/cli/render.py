"""`render`."""

import typer

app = typer.Typer()
