"""One process at a time. The system frees a lock when its holder dies, however it dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stvgbert.errors import StvgbertError


@contextmanager
def exclusively(root: Path, work: str, patience: float = 0) -> Iterator[None]:
    """Refuse if the project in `root` is still busy with the same `work` after `patience` s."""
    from filelock import FileLock, Timeout

    lock = FileLock(root / ".stvgbert" / "locks" / work.replace(" ", "-"))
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
