"""`flow` and `schedule`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def flow(
    name: Annotated[str, typer.Argument(help="features, train, ablation, report or retrain.")],
) -> None:
    """Run one of the project's flows under Prefect. No server needs to be set up.

    A flow runs DVC stages as `run` does, and adds retries and a history. `flow features` fills
    every per-video store that the chosen systems need, here or on a Dask cluster; use it for many
    videos. For the one stage of that name, use `run features`.
    """
    from stvgbert.pipeline.prefect.flow_runs import flow_names, run_flow
    from stvgbert.project.project import Project

    root = Project.open().root
    if name not in (names := flow_names(root)):
        raise typer.BadParameter(f"choose from {', '.join(names)}", param_hint="NAME")
    if result := run_flow(root, name):
        print(result)


@app.command()
def schedule() -> None:
    """Run the retrain flow on the cron in params.yaml, until stopped."""
    from stvgbert.pipeline.prefect.schedule import serve
    from stvgbert.project.project import Project

    serve(Project.open())
