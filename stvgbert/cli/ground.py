"""`ground` and `predict`."""

import typer

app = typer.Typer()
