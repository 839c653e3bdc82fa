"""What DVC is doing in a project, read without the locks that a running stage holds."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from stvgbert.errors import StvgbertError
from stvgbert.project.project import GRAPH_FILES


def writers(root: Path) -> dict[Path, int]:
    """The outputs being written, each with its `dvc` process's id. A killed one stays listed."""
    try:
        locks = json.loads((root / ".dvc/tmp/rwlock").read_bytes()).get("write", {})
    except (FileNotFoundError, ValueError):  # The latter: DVC is rewriting it just now.
        return {}
    return {root / path: holder["pid"] for path, holder in locks.items()}


@contextmanager
def dvc_repo(root: Path) -> Iterator[Any]:
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo(str(root)) as repo:
            yield repo
    except DvcException as error:
        raise StvgbertError(f"DVC cannot read the stages in {root}: {error}") from None


def running_stage_name() -> str:
    """Such as `evaluate@zero-shot`. It is empty unless DVC started this process."""
    return os.environ.get("DVC_STAGE", "").rpartition("dvc.yaml:")[2]


@contextmanager
def running_stage(root: Path) -> Iterator[Any]:
    """DVC's object for the stage that this process runs, or None if DVC did not start it."""
    if not (name := running_stage_name()):
        yield None
        return
    with dvc_repo(root) as repo:
        files = (str(root / file) for file in GRAPH_FILES if (root / file).exists())
        stages = (stage for file in files for stage in repo.stage.load_all(file))
        yield next((stage for stage in stages if stage.name == name), None)


def restore_last_output(root: Path, path: Path) -> bool:
    """Put back, from DVC's cache, what the running stage last wrote to `path`.

    False if that cannot be done, or if nothing has changed, which means that the run was forced.
    """
    with running_stage(root) as stage:
        output = stage and next((out for out in stage.outs if Path(out.fs_path) == path), None)
        if not (output and output.hash_info and any(dep.status() for dep in stage.deps)):
            return False
        from dvc.exceptions import CheckoutError
        from dvc_data.hashfile.checkout import CheckoutError as DataCheckoutError

        if not output.exists:  # DVC deletes a stage's outputs before running it.
            with suppress(CheckoutError, DataCheckoutError):
                output.checkout(allow_missing=True)
        return bool(output.exists and not output.changed_checksum())
