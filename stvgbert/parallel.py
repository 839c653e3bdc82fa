"""Spreading independent jobs over the machine's cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from stvgbert.console import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count() -> int:
    """The cores that this process may use, which on a cluster are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores(job: Callable[[Item], Result], items: Sequence[Item], label: str) -> list[Result]:
    """`job` of each item, in order.

    Threads suffice, since the codecs release the interpreter lock, and a killed run leaves none.
    """
    pool = ThreadPoolExecutor(core_count())
    try:
        return list(progress(pool.map(job, items), label, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
