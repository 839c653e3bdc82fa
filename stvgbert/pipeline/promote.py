"""Putting a model in service by hand, with the test metrics that DVC holds for it."""

from typing import Any

from stvgbert.console import say
from stvgbert.errors import StvgbertError
from stvgbert.files import read_json
from stvgbert.pipeline.dvc.stage_states import stage_states
from stvgbert.project.project import Project
from stvgbert.registry.index import Registry, Version
from stvgbert.registry.versions import folder_digest, register, serve
from stvgbert.systems.loading import load_grounder
from stvgbert.systems.table import SYSTEMS


def promote(project: Project, name: str) -> Version:
    """Put in service a version, or the model that DVC last trained for a system."""
    with Registry.changing(project.root) as registry:
        if name in SYSTEMS:
            model = project.model(name)
            if not model.is_dir():
                raise StvgbertError(f"{model} is missing. Run `stvgbert run train-{name}`.")
            digest = folder_digest(model)
            load_grounder(model)  # A model that cannot load must not displace one that can.
            version = register(project.root, registry, model, digest, _test_metrics(project, name))
        elif found := registry.find(name):
            version = found
        else:
            known = [*(version.name for version in registry.versions), *SYSTEMS]
            raise StvgbertError(f"There is no model {name!r}. Choose from {', '.join(known)}.")
        serve(project.root, registry, version)
    return version


def _test_metrics(project: Project, system: str) -> dict[str, dict[str, Any]]:
    """Those in metrics/, unless they are an earlier model's."""
    model = project.model(system).relative_to(project.root).as_posix()
    stages = stage_states(project.root, ablations=False)
    scoring = next((s for s in stages if s.name == f"evaluate@{system}"), None)
    scored = scoring and scoring.state not in ("not run", "running") and model not in scoring.causes
    if scored and project.metrics(system).exists():
        return {"test": read_json(project.metrics(system))}
    say(f"This {system} model has not been scored, so its version records no metrics.")
    return {}
