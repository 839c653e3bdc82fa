"""Writing files whole or not at all, and naming things by their content."""

import errno
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stvgbert.errors import StvgbertError

DIGEST_LENGTH = 24
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or a new folder, which becomes `target` on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    # The suffix stays, since libraries choose a format by it.
    name = f".partial-{os.getpid()}-{fingerprint(target.name)}{target.suffix[:20]}"
    scratch = target.with_name(name)
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        # The user knows no scratch file, and the error for a full disk names no file at all.
        if name in str(error.filename) or (error.errno in NO_ROOM and not error.filename):
            raise OSError(error.errno, error.strerror, str(target)) from error
        raise
    finally:
        if os.path.lexists(scratch):
            remove(scratch)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def state_folder() -> Path:
    """Where we keep small notes about the user's files, which leaves their own folders clean."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    return Path(state, "stvgbert")


def write_json(path: Path, value: Any) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise StvgbertError(f"{path} is not valid JSON ({error}). Repair or replace it.") from None


def refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    """Stop a command whose output is one of its own inputs, under any name."""
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise StvgbertError(f"{output} is an input of this command. Choose another output path.")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]


def fingerprint(value: Any) -> str:
    """A short, stable name for any JSON-like value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:DIGEST_LENGTH]


def file_stamp(path: Path) -> str:
    """Changes whenever the file does, without reading it. Valid on this machine only."""
    stat = path.stat()
    return fingerprint([stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
