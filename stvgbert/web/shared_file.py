"""Changing a file that an editor, a script or a version control system may change at any time."""

import os
import shutil
import stat
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from stvgbert.errors import StvgbertError
from stvgbert.files import atomic
from stvgbert.project.dvc_state import paths_in_use
from stvgbert.project.project import find_root

ATTEMPTS, PAUSE_SECONDS = 5, 0.1


class FileBusy(StvgbertError):
    """Another program is at work on the file. A later attempt may succeed."""


def read_shared(path: Path) -> bytes:
    """A file that does not exist yet is empty."""
    with suppress(FileNotFoundError):
        return path.read_bytes()
    return b""


def rewrite(path: Path, change: Callable[[bytes], bytes]) -> None:
    """Replace the file, whole or not at all, with `change` of its content.

    If another program gets there first, `change` is applied again to what that one wrote.
    """
    for _ in range(ATTEMPTS - 1):
        with suppress(FileBusy):
            return _rewrite_once(path, change)
        time.sleep(PAUSE_SECONDS)
    return _rewrite_once(path, change)


def _rewrite_once(given: Path, change: Callable[[bytes], bytes]) -> None:
    path = _writable_target(given)
    before = read_shared(path)
    after = change(before)
    with ExitStack() as until_replaced, atomic(path) as scratch:
        with scratch.open("wb") as file:
            file.write(after)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, scratch)
            scratch.chmod(scratch.stat().st_mode | stat.S_IWUSR)
        is_open = _is_open_for_writing(path)
        # DVC hashes a file first, and copies or links it later. It would undo a change in between,
        # or record the change as part of a result that was made without it.
        if root := find_root(given.parent) or find_root():
            in_use = until_replaced.enter_context(paths_in_use(root))
            if any(given.parent.resolve().is_relative_to(one.resolve()) for one in in_use):
                raise FileBusy(f"DVC is checking or storing {given.parent}. Let it finish.")
        if is_open or read_shared(path) != before:
            raise FileBusy(f"Another program is writing to {path}. Let it finish.")


def _writable_target(path: Path) -> Path:
    """A link is written through, unless it leads to a read-only file, as those in DVC's cache are.

    The link itself is replaced then, just as `dvc unprotect` would do.
    """
    real = Path(os.path.realpath(path))
    if not real.exists() or real.stat().st_mode & stat.S_IWUSR:
        return real
    if path.is_symlink() or path.stat().st_nlink > 1:
        return path.parent.resolve() / path.name
    raise StvgbertError(f"{path} is read-only. Make it writable to save labels.")


def _is_open_for_writing(path: Path) -> bool:
    """What such a program wrote next would go to the file that we replaced, and be lost.

    Only Linux tells how a file was opened. Windows refuses to replace an open file by itself.
    """
    for process in psutil.process_iter() if psutil.LINUX else ():
        with suppress(psutil.Error, OSError):
            if any(file.path == str(path) and file.mode != "r" for file in process.open_files()):
                return True
    return False
