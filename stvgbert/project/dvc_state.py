"""What DVC is doing in a project, read without the locks that a running stage holds."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from stvgbert.errors import StvgbertError
from stvgbert.project.project import GRAPH_FILES

LOCK_LIST = ".dvc/tmp/rwlock"


def writers(root: Path) -> dict[Path, int]:
    """The outputs being written, each with its `dvc` process's id. A killed one stays listed."""
    return {root / path: holder["pid"] for path, holder in _locks(root, "write").items()}


@contextmanager
def paths_in_use(root: Path) -> Iterator[list[Path]]:
    """What DVC is reading or writing. It turns to nothing else during the block, and waits for
    three seconds at most. If DVC does not let us look, the whole project counts as in use."""
    import psutil
    from dvc.config import Config
    from dvc.lock import LockError, make_lock
    from dvc.rwlock import RWLOCK_LOCK

    guard = (root / LOCK_LIST).with_name(RWLOCK_LOCK)
    guard.parent.mkdir(parents=True, exist_ok=True)
    hardlink = Config(str(root / ".dvc"))["core"].get("hardlink_lock", False)
    with ExitStack() as held:
        try:
            held.enter_context(make_lock(str(guard), str(guard.parent), hardlink_lock=hardlink))
            users = list(writers(root).items())
            for path, readers in _locks(root, "read").items():
                users += [(root / path, reader["pid"]) for reader in readers]
        except LockError:
            users = [(root, os.getpid())]
        yield [path for path, process in users if psutil.pid_exists(process)]


def _locks(root: Path, kind: str) -> dict[str, Any]:
    try:
        return dict(json.loads((root / LOCK_LIST).read_bytes()).get(kind, {}))
    except (FileNotFoundError, ValueError):  # The latter: DVC is rewriting it just now.
        return {}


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
