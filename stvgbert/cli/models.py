"""`models`."""

from typing import Annotated

import typer

app = typer.Typer(help="See and change which model is in service.", no_args_is_help=True)


@app.command("list")
def list_(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Show the model versions, and what retraining last decided."""
    from stvgbert.pipeline.status import registry_text
    from stvgbert.project.project import require_root
    from stvgbert.registry.index import Registry

    registry = Registry.read(require_root())
    print(registry.model_dump_json(indent=2) if as_json else registry_text(registry))


@app.command()
def promote(
    model: Annotated[
        str, typer.Argument(help="A version such as v2, or a system for its newly trained model.")
    ],
    force: Annotated[
        bool, typer.Option("--force", help="Overrule a comparison that the model lost.")
    ] = False,
) -> None:
    """Put a model in service, unless it lost its latest comparison."""
    from stvgbert.pipeline import promote as promotion
    from stvgbert.project.project import Project

    version = promotion.promote(Project.open(), model, force)
    print(f"{version.name} ({version.system}) is in service.")


@app.command()
def rollback() -> None:
    """Go back to the model that was in service before the current one."""
    from stvgbert.project.project import require_root
    from stvgbert.registry import versions

    if version := versions.rollback(require_root()):
        print(f"{version.name} ({version.system}) is in service.")
    else:
        print("No version is in service, so zero-shot answers.")
