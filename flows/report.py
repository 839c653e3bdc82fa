"""Write reports/index.html from the results that exist."""

from prefect import flow

from stvgbert.pipeline.report import metrics_markdown, write_report
from stvgbert.pipeline.tasks import flow_run, publish, step


@flow
def report() -> str:
    with flow_run("report") as (project, run):
        run.outcome = f"Wrote {step(write_report)(project)}."
        publish("metrics", metrics_markdown(project))
        return run.outcome
