"""Typer commands: parse the call, do it, print the result."""
