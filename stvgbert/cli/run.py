"""`run`, `stage` and `status`."""

import json
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def run(
    stage: Annotated[str | None, typer.Argument(help="Such as frames or train.")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change params.yaml first."),
    ] = None,
) -> None:
    """Run one DVC stage with what it needs, or all of them.

    This is the usual way: `run features` brings that one stage up to date, and skips what is
    already done. For retries or a cluster, see `flow`.
    """
    from stvgbert.console import say
    from stvgbert.pipeline.dvc.idle import params_locked
    from stvgbert.pipeline.dvc.repro import repro, targets
    from stvgbert.project.locks import exclusively
    from stvgbert.project.params_file import parse_value, set_params
    from stvgbert.project.project import PARAMS, Project

    overrides = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not (key and equals):
            raise typer.BadParameter(f"{assignment!r} is not KEY=VALUE", param_hint="--set")
        overrides[key.strip()] = parse_value(value)
    project = Project.open(overrides=overrides)
    try:
        addresses = targets(project, stage) if stage else []
    except LookupError as error:
        raise typer.BadParameter(str(error), param_hint="STAGE") from None
    # DVC takes its own locks only after a second or two, in which another `run` could slip in.
    with exclusively(project.root, "run"):
        if overrides:
            with params_locked(project.root):
                set_params(project.root / PARAMS, overrides)
            say(f"Changed in {PARAMS}: {', '.join(overrides)}.")
        repro(project.root, addresses)


@app.command()
def stage(
    name: str,
    arguments: Annotated[list[str] | None, typer.Argument(help="As in dvc.yaml.")] = None,
) -> None:
    """Run a stage's code alone. This is what DVC calls.

    Use `stage features` only for debugging: no earlier stage runs, and DVC records nothing. For
    everyday work use `run features`, or `flow features` on a cluster.
    """
    from stvgbert.pipeline.dvc.stage_call import stage_call

    try:
        call = stage_call(name, arguments or [])
    except LookupError as error:
        raise typer.BadParameter(str(error)) from None
    call()


@app.command()
def status(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Show each stage's state, recent flow runs and the model in service."""
    from stvgbert.pipeline.status import status, status_text
    from stvgbert.project.project import Project

    facts = status(Project.open().root)
    print(json.dumps(facts, indent=2) if as_json else status_text(facts))
