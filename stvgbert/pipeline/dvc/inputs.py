"""Failing a stage whose inputs changed while it ran.

DVC reads a stage's inputs when the stage ends, and would record the new ones with the old result.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from stvgbert.errors import StvgbertError
from stvgbert.files import file_stamp
from stvgbert.project.dvc_state import running_stage

CHANGED_MEANWHILE = "changed while the stage ran"


@contextmanager
def unchanged_inputs(root: Path) -> Iterator[None]:
    with running_stage(root) as stage:
        before = _snapshot(stage)
    yield
    after = _snapshot(stage)
    if changed := sorted(key for key in before | after if before.get(key) != after.get(key)):
        raise StvgbertError(
            f"{stage.name}: {changed[0]} {CHANGED_MEANWHILE}, so its result is not recorded. "
            "Run it again."
        )


def _snapshot(stage: Any) -> dict[str, Any]:
    """The value of each of the stage's parameters, and the stamp of each of its files."""
    found: dict[str, Any] = {}
    for dependency in stage.deps if stage else []:
        if hasattr(dependency, "params"):
            values = dependency.read_params()
            found |= {f"`{key}` in {dependency.def_path}": values[key] for key in values}
            continue
        repo, path = stage.repo, dependency.fs_path
        for file in repo.dvcignore.find(repo.fs, path) if dependency.isdir() else [path]:
            with suppress(FileNotFoundError):
                found[file] = file_stamp(Path(file))
    return found
