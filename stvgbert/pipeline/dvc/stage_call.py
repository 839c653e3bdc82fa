"""Running one stage's function by name, as DVC does."""

import inspect
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pkgutil import iter_modules

from stvgbert import stages
from stvgbert.pipeline.dvc.orphans import end_with_dvc
from stvgbert.project.project import Project
from stvgbert.systems.table import SYSTEMS


def stage_call(stage: str, arguments: list[str]) -> Callable[[], None]:
    """The stage's function, bound to the current project. A wrong call is a LookupError."""
    known = [module.name for module in iter_modules(stages.__path__) if not module.ispkg]
    if stage not in known:
        raise LookupError(f"there is no stage {stage!r}; choose from {', '.join(known)}")
    end_with_dvc()
    function = import_module(f"stvgbert.stages.{stage}").run
    try:
        given = inspect.signature(function).bind(None, *arguments).arguments
    except TypeError as error:
        raise LookupError(f"{stage}: {error}") from None
    if "system" in given and given["system"] not in SYSTEMS:
        raise LookupError(f"the systems are {', '.join(SYSTEMS)}")
    return partial(function, Project.open(), *arguments)
