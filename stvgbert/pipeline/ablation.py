"""The DVC stages that the `ablation` flow runs."""

from stvgbert.errors import StvgbertError
from stvgbert.project.project import Project
from stvgbert.stages.ablation import (
    ABLATED,
    GRAPH,
    ablated_systems,
    refuse_fine_tuning,
    variants_of,
)


def targets(project: Project) -> list[str]:
    """DVC's addresses for the whole ablation, seed by seed, each after those that it needs."""
    if not (systems := ablated_systems(project)):
        raise StvgbertError(f"Only {' and '.join(ABLATED)} have ablations. Add one to `systems`.")
    for system in systems:
        refuse_fine_tuning(project, system)
    addresses = []
    for seed in project.params.ablation.seeds:
        for system in systems:
            addresses += [
                f"ablate-{system}@{variant}-{seed}" for variant in variants_of(project, system)
            ]
            addresses.append(f"ablation-{system}@{seed}")
    return [f"{GRAPH}:{address}" for address in addresses]
