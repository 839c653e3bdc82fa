"""The start of a process that works in the background.

This imports nothing large, since the threads that a library starts would keep the earlier priority.
"""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from ctypes import Array, c_char

import psutil

from stvgbert.console import progress_watcher

LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10)
"""Windows has classes of priority, and other systems have numbers. The lowest of all would get
next to no time on a busy machine."""


def prepare(activity: "Array[c_char]") -> None:
    """The process keeps a line about its progress in `activity`, which its parent can read."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    def note(label: str, done: int, total: int) -> None:
        line = f"{label}: {done / max(total, 1):.0%}"
        activity.value = line.encode(errors="replace")[: len(activity)]

    # This is refused if the priority is lower already.
    with suppress(psutil.AccessDenied):
        psutil.Process().nice(LOW_PRIORITY)
    # A terminal sends Ctrl-C to both processes, and it is for the parent to end this one.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    progress_watcher.set(note)
