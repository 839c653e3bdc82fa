"""Running one stage's function by name, as DVC does."""

import inspect
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from stvgbert import stages
from stvgbert.pipeline.dvc.inputs import unchanged_inputs
from stvgbert.pipeline.dvc.orphans import end_with_dvc
from stvgbert.pipeline.dvc.repro import note_version
from stvgbert.project.dvc_state import running_stage_name
from stvgbert.project.project import Project, require_root
from stvgbert.systems.table import SYSTEMS


def stage_call(stage: str, arguments: list[str]) -> Callable[[], None]:
    """The stage's function, bound to the current project. A wrong call is a LookupError."""
    known = [module.name for module in iter_modules(stages.__path__) if not module.ispkg]
    if stage not in known:
        raise LookupError(f"there is no stage {stage!r}; choose from {', '.join(known)}")
    # In dvc.yaml, `@` stands for what follows it in the stage's name. Values from params.yaml
    # come this way because DVC would hand them to a shell unquoted.
    item = running_stage_name().partition("@")[2]
    arguments = [item if argument == "@" else argument for argument in arguments]
    function = import_module(f"stvgbert.stages.{stage}").run
    try:
        given = inspect.signature(function).bind(None, *arguments).arguments
    except TypeError as error:
        raise LookupError(f"{stage}: {error}") from None
    if "system" in given and given["system"] not in SYSTEMS:
        raise LookupError(f"the systems are {', '.join(SYSTEMS)}")
    return partial(_run, require_root(), function, arguments)


def _run(root: Path, function: Callable[..., None], arguments: list[str]) -> None:
    end_with_dvc(root)
    note_version(root)  # A bare `dvc repro` has not done so.
    with unchanged_inputs(root):
        function(Project.open(root), *arguments)
