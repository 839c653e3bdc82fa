"""Bounded queues of work. Each kind has its own, so that a long job never delays a quick one."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from fastapi import HTTPException
from fastapi.concurrency import run_in_threadpool

Result = TypeVar("Result")


def try_later(status: int, message: str) -> HTTPException:
    return HTTPException(status, message, {"Retry-After": "1"})


class WorkQueue:
    """Holds up to `places` requests, and works on `workers` of them. For the event loop only."""

    def __init__(self, work: str, workers: int, places: int) -> None:
        self.work, self.places, self.taken = work, places, 0
        self._workers = asyncio.Semaphore(workers)

    async def run(self, job: Callable[[], Result]) -> Result:
        with self.place():
            return await self.in_turn(job)

    @contextmanager
    def place(self) -> Iterator[None]:
        if self.taken >= self.places:
            raise try_later(429, f"{self.places} {self.work} are waiting. Try again in a moment.")
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1

    async def in_turn(self, job: Callable[[], Result]) -> Result:
        """For a request that holds a place."""
        async with self._workers:
            return await run_in_threadpool(job)


@dataclass
class Queues:
    # A search already spreads over the cores, and so does the analysis of a video.
    search: WorkQueue = field(default_factory=lambda: WorkQueue("searches", 1, 32))
    ground: WorkQueue = field(default_factory=lambda: WorkQueue("videos", 1, 16))
    pictures: WorkQueue = field(default_factory=lambda: WorkQueue("pictures", 2, 64))
    frames: WorkQueue = field(default_factory=lambda: WorkQueue("requests for frames", 1, 32))
    labels: WorkQueue = field(default_factory=lambda: WorkQueue("labels", 1, 32))
