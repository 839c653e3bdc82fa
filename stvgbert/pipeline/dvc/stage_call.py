"""Running one stage's function by name, as DVC does."""

import inspect
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import get_args

from stvgbert.pipeline.dvc.orphans import end_with_dvc
from stvgbert.project.params import System
from stvgbert.project.project import Project

# Each is a module here with a `run`, imported on demand so that it loads only what it uses.
STAGES = (
    "demo",
    "validate",
    "split",
    "frames",
    "features",
    "proposals",
    "train",
    "evaluate",
    "ablation",
    "ablation_scores",
)


def stage_call(stage: str, arguments: list[str]) -> Callable[[], None]:
    """The stage's function, bound to the current project. A wrong call is a LookupError."""
    if stage not in STAGES:
        raise LookupError(f"there is no stage {stage!r}; choose from {', '.join(STAGES)}")
    end_with_dvc()
    function = import_module(f"stvgbert.stages.{stage}").run
    try:
        given = inspect.signature(function).bind(None, *arguments).arguments
    except TypeError as error:
        raise LookupError(f"{stage}: {error}") from None
    if "system" in given and given["system"] not in get_args(System):
        raise LookupError(f"the systems are {', '.join(get_args(System))}")
    return partial(function, Project.open(), *arguments)
