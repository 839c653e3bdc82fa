"""Messages and progress, which go to standard error so that results can be piped."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from datetime import timedelta
from typing import TypeVar

Item = TypeVar("Item")
SECONDS_BETWEEN_LOG_LINES = 15
progress_watcher: ContextVar[Callable[[str, int, int], None]] = ContextVar("progress_watcher")
"""In a thread that sets it, `progress` shows nothing, and calls it with label, done and total."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def progress(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Yield `items`, showing the time left: a bar on a terminal, occasional lines in a log."""
    if watcher := progress_watcher.get(None):
        for done, item in enumerate(items, 1):
            yield item
            watcher(label, done, total)
        return
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(items, label, total, console=Console(stderr=True), transient=True)
        return
    began = reported = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - reported > SECONDS_BETWEEN_LOG_LINES and done < total:
            left = timedelta(seconds=round((now - began) / done * (total - done)))
            say(f"{label}: {done}/{total}, {left} left")
            reported = now
