"""Train and score the variants in both papers' ablation tables."""

from prefect import flow

from stvgbert.pipeline.ablation import targets
from stvgbert.pipeline.report import ablation_markdown
from stvgbert.pipeline.tasks import flow_run, publish, run_address


@flow
def ablation() -> str:
    with flow_run("ablation") as (project, run):
        addresses = targets(project)
        for address in addresses:
            run_address(project, address)
        run.outcome = f"Up to date: {len(addresses)} stages."
        publish("ablation", tables := ablation_markdown(project))
        return tables
