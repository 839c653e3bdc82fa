"""One process at a time. The system frees a lock when its holder dies, however it dies."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from socket import gethostname

from stvgbert.errors import StvgbertError

LOCKS = ".stvgbert/locks"
_numbers_held: list[object] = []


@cache
def process_number(root: Path) -> int:
    """The lowest number that no other process on this machine holds. It is kept until exit."""
    from filelock import FileLock, Timeout

    number = 0
    while True:
        lock = FileLock(root / LOCKS / f"{gethostname()}-{number}", thread_local=False)
        with suppress(Timeout):
            _numbers_held.append(lock.acquire(timeout=0))
            return number
        number += 1


@contextmanager
def exclusively(root: Path, work: str, patience: float = 0) -> Iterator[None]:
    """Refuse if the project in `root` is still busy with the same `work` after `patience` s."""
    from filelock import FileLock, Timeout

    lock = FileLock(root / LOCKS / work.replace(" ", "-"))
    try:
        lock.acquire(timeout=patience)
    except Timeout:
        raise StvgbertError(
            f"Another {work} is under way in {root}. Let it finish, or stop it, and try again."
        ) from None
    try:
        yield
    finally:
        lock.release()
