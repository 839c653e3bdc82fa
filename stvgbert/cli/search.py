"""`index`, `search` and `serve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stvgbert.cli.options import Force, MinScore, Model, Sentences

if TYPE_CHECKING:
    from stvgbert.registry.library import Library

app = typer.Typer()

Folder = Annotated[Path, typer.Argument(help="A folder of videos. Its subfolders count too.")]
IndexFolder = Annotated[
    Path | None,
    typer.Option(
        "--index", file_okay=False, help="Keep the index in this folder, not in FOLDER/.stvgbert."
    ),
]


@app.command()
def index(folder: Folder, index_folder: IndexFolder = None) -> None:
    """Analyse the new and changed videos under a folder, so that it can be searched."""
    _updated_library(folder, None, index_folder)


@app.command()
def search(
    folder: Folder,
    sentences: Sentences,
    model: Model = None,
    top: Annotated[int, typer.Option(min=1, help="List up to this many hits a sentence.")] = 10,
    min_score: MinScore = None,
    index_folder: IndexFolder = None,
    html: Annotated[
        Path | None, typer.Option(help="Also write a page with the hits' pictures.", dir_okay=False)
    ] = None,
    force: Force = False,
) -> None:
    """Index what is new in a folder, then print each sentence's best tubes, best first."""
    from stvgbert.console import say
    from stvgbert.errors import StvgbertError
    from stvgbert.outputs import Output
    from stvgbert.search.catalog import videos_beneath
    from stvgbert.systems.grounder import sentence_fault

    # Mistakes are named before the indexing, which may take hours.
    for fault in filter(None, map(sentence_fault, sentences)):
        raise StvgbertError(f"{folder} cannot be searched: {fault}")
    output = Output(html, "page", videos_beneath(folder), force) if html else None
    library = _updated_library(folder, model, index_folder)
    floor = library.grounder.min_score if min_score is None else min_score
    hits = {}
    for sentence in sentences:
        found = library.search(sentence, top, min_score=0)
        hits[sentence] = [hit for hit in found if hit.tube.score >= floor]
        for hit in hits[sentence]:
            typer.echo(hit.record().to_json())
        if not hits[sentence]:
            say(f"Nothing in {folder} matches {sentence!r}.")
        if found and not hits[sentence]:
            say(f"The nearest miss scored {found[0].tube.score:.2f}; a lower --min-score shows it.")
    if output:
        from stvgbert.search.page import hits_page

        with output.writing() as scratch:
            scratch.write_text(hits_page(folder, hits), encoding="utf-8")
        say(f"Wrote {html}.")


@app.command()
def serve(
    folder: Annotated[
        Path | None,
        typer.Argument(
            help="A folder of videos. The default is the project's data, else this one."
        ),
    ] = None,
    model: Model = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but this machine's needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    token: Annotated[
        str | None,
        typer.Option(envvar="STVGBERT_TOKEN", help="A secret that every client must give."),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="Another name by which clients reach this server.")
    ] = None,
    follow_links: Annotated[
        bool, typer.Option("--follow-links", help="Also serve videos linked from other folders.")
    ] = False,
    index_folder: IndexFolder = None,
) -> None:
    """Serve the HTTP API, and a page to search, look and correct, until stopped."""
    from stvgbert.web.access import Access

    access = Access(host, token or None, tuple(allow_host or ()))
    if fault := access.fault():
        raise typer.BadParameter(fault, param_hint="--token")
    from stvgbert.web.server import serve

    serve(folder, model, index_folder, follow_links, access, port)


def _updated_library(folder: Path, model: str | None, index_folder: Path | None) -> "Library":
    from stvgbert.console import say
    from stvgbert.registry.library import Library

    library = Library(folder, model, index_folder)
    state = library.update()
    say(
        f"Index: {state.added} videos added, {len(state.ready) - state.added} up to date, "
        f"{len(state.skipped)} skipped, {state.pruned} pruned."
    )
    library.require_videos()
    return library
