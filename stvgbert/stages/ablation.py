"""The `ablation` stage, which trains one of a paper's variants."""

import shutil

from stvgbert.console import say
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic, remove
from stvgbert.project.project import Project
from stvgbert.project.yaml_file import load_yaml
from stvgbert.stages import train
from stvgbert.systems.table import SYSTEMS

GRAPH = "ablations/dvc.yaml"
ABLATED = [name for name, system in SYSTEMS.items() if system.variants]


def ablated_systems(project: Project) -> list[str]:
    return [system for system in ABLATED if system in project.params.systems]


def variants_of(project: Project, system: str) -> list[str]:
    """Those that the project has a stage for. One from an earlier release has fewer."""
    stages = load_yaml((project.root / GRAPH).read_bytes(), GRAPH)["stages"]
    return list(stages[f"ablate-{system}"]["matrix"]["variant"])


def model_name(system: str, variant: str, seed: str) -> str:
    return f"ablation/{system}-{variant}-{seed}"


def check_call(system: str, seed: str) -> None:
    if system not in ABLATED or not seed.isdecimal():
        raise StvgbertError(f"Give {' or '.join(ABLATED)}, and a whole number as the seed.")


def run(project: Project, system: str, variant: str, seed: str | None = None) -> None:
    """`seed` is added to the system's own. It may come joined to the variant, as in `no-tvg-0`."""
    if seed is None:
        variant, _, seed = variant.rpartition("-")
    check_call(system, seed)
    if variant not in SYSTEMS[system].variants:
        raise StvgbertError(
            f"{system} has no variant {variant!r}. Use {', '.join(SYSTEMS[system].variants)}."
        )
    refuse_fine_tuning(project, system)
    changes = SYSTEMS[system].variants[variant] | {
        "train.seed": project.params.of(system).train.seed + int(seed)
    }
    varied = Project.open(project.root, {f"{system}.{key}": v for key, v in changes.items()})
    name = model_name(system, variant, seed)
    if varied.params.model_dump() != project.params.model_dump():
        train.run(varied, system, name)
        return
    with atomic(project.model(name)) as scratch:
        shutil.copytree(project.model(system), scratch)
        remove(project.model(name))
    say(f"The variant {variant} is the main {system} model, so it is not trained again.")


def refuse_fine_tuning(project: Project, system: str) -> None:
    if start := project.params.of(system).train.init_from:
        raise StvgbertError(
            f"Every variant would inherit the architecture and the training of {start}, so an "
            f"ablation would show nothing. Set {system}.train.init_from to null, or take {system} "
            "out of `systems`."
        )
