"""Train on new or changed data, and put the model in service if it is better."""

from prefect import flow

from stvgbert.pipeline.retrain import compare, decide, is_new
from stvgbert.pipeline.tasks import flow_run, publish, run_stage, step


@flow
def retrain() -> str:
    with flow_run("retrain") as (project, run):
        run_stage(project, "split")
        if not is_new(project):
            run.outcome = "Nothing is new since the last decision."
            return run.outcome
        run_stage(project, f"train-{project.params.retrain.system}")
        comparison = step(compare)(project)
        run.outcome = str(step(decide)(project, comparison))
        publish("retrain", run.outcome)
        return run.outcome
