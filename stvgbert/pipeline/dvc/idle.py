"""Keeping DVC's stages from running while a file that they read is changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stvgbert.errors import StvgbertError
from stvgbert.project.project import PARAMS


@contextmanager
def params_locked(root: Path) -> Iterator[None]:
    """Refuse while any DVC command works in the project, and keep one from starting meanwhile."""
    from dvc.lock import LockError
    from dvc.repo import Repo
    from dvc.rwlock import rwlock

    try:
        # DVC holds the repository's lock between stages. During a stage it locks only that
        # stage's files, which a lock on the whole folder overlaps.
        with Repo(str(root)) as repo, repo.lock:
            hardlink = repo.config["core"].get("hardlink_lock", False)
            with rwlock(repo.tmp_dir, repo.fs, "stvgbert", [], [str(root)], hardlink):
                yield
    except LockError:
        raise StvgbertError(
            f"{PARAMS} was not changed, since another run is using this project. Let it finish."
        ) from None
