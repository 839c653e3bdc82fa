"""Messages and progress, which go to standard error so that results can be piped."""

import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

Item = TypeVar("Item")
SECONDS_BETWEEN_LOG_LINES = 15


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def progress(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Yield `items`, showing the time left: a bar on a terminal, occasional lines in a log."""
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
