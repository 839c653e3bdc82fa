"""`convert`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from stvgbert.cli.options import Force

app = typer.Typer()

Written = Literal["tubes", "vidstg", "hcstvg", "cvat", "label-studio", "mot"]
Read = Literal[Written, "csv"]


@app.command()
def convert(
    source: Annotated[Path, typer.Argument(help="The file or folder to read.")],
    source_format: Annotated[Read, typer.Option("--from", help="Its format; `tubes` is ours.")],
    out_format: Annotated[Written, typer.Option("--to", help="`hcstvg` is a submission.")],
    out: Annotated[
        Path, typer.Option(help="A file; a new folder for mot, vidstg, or cvat with many videos.")
    ],
    videos: Annotated[
        Path | None,
        typer.Option(help="A folder to search for the videos, or the one video itself."),
    ] = None,
    force: Force = False,
) -> None:
    """Convert between tube records, benchmarks and labelling tools."""
    from stvgbert.datasets.formats import conversion

    conversion.convert(source, source_format, out, out_format, videos, force)
