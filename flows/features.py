"""Fill the per-video stores that the chosen systems need, on every core or on a Dask cluster."""

from prefect import flow

from stvgbert.pipeline.fan_out import fill, needed_stores, task_runner
from stvgbert.pipeline.tasks import flow_run, publish, run_stage


@flow
def features() -> str:
    with flow_run("features") as (project, run), task_runner(project.params.compute.dask) as runner:
        run_stage(project, "split")
        counts = []
        for stage in needed_stores(project):
            counts.append(f"{stage} of {fill(project, stage, runner)} videos")
            run_stage(project, stage)  # It finds its work done, and DVC records the store.
        run.outcome = f"Made {', '.join(counts)}." if counts else "No chosen system has a store."
        publish("features", run.outcome)
        return run.outcome
