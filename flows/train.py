"""Train and score the chosen systems."""

from prefect import flow

from stvgbert.pipeline.report import metrics_markdown
from stvgbert.pipeline.tasks import flow_run, publish, run_stage


@flow
def train() -> str:
    with flow_run("train") as (project, run):
        run_stage(project, "split")
        for system in project.params.systems:
            run_stage(project, f"train-{system}")
            run_stage(project, f"evaluate@{system}")
        run.outcome = f"Up to date: {', '.join(project.params.systems)}."
        publish("metrics", tables := metrics_markdown(project))
        return tables
