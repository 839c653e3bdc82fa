"""Filling the per-video stores on a task runner: threads here, or a Dask cluster."""

import logging
import threading
from collections.abc import Callable
from contextlib import chdir, nullcontext
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

from prefect.futures import wait
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from stvgbert.errors import StvgbertError
from stvgbert.parallel import core_count
from stvgbert.pipeline.tasks import hide_expected_tracebacks, step
from stvgbert.project.locks import process_number
from stvgbert.project.project import Project
from stvgbert.project.stores import StoreJob
from stvgbert.systems.table import SYSTEMS

MOST_TASKS = 256
"""For one store. Beyond that a task takes several videos, since each task costs time too."""

_one_thread = threading.Lock()


@dataclass(frozen=True)
class _Work:
    """One filling of one store. Its copies on a worker are equal, and so share a loaded model."""

    project: Project = field(compare=False)
    stage: str
    token: UUID = field(default_factory=uuid4)


def needed_stores(project: Project) -> list[str]:
    """The stages with a store that the chosen systems need."""
    stores = {store for name in project.params.systems for store in SYSTEMS[name].stores}
    # Features come last, since they leave torch with the one thread that would slow a detector.
    return sorted(stores, key=lambda store: (store == "features", store))


def task_runner(dask: str | None) -> TaskRunner[Any]:
    """What `compute.dask` asks for. A cluster is started or joined only when work is submitted."""
    return _dask_runner(dask) if dask else ThreadPoolTaskRunner(core_count())


def fill(project: Project, stage: str, runner: TaskRunner[Any]) -> int:
    """Store every video that the stage's store lacks, and return their number."""
    pending, work = _job(project, stage).pending(), _Work(project, stage)
    # Not as a decorator: Dask must find the plain function by name, with the cache beside it.
    task = step(_store).with_options(name=f"{stage} of videos")
    try:
        futures = [
            runner.submit(task, {"work": work, "digests": pending[first::MOST_TASKS]})
            for first in range(min(len(pending), MOST_TASKS))
        ]
    except OSError as error:
        raise StvgbertError(
            f"The Dask scheduler in compute.dask does not answer ({error}). Start it, or set "
            "`dask: null`."
        ) from None
    wait(futures)  # One bad video then costs no other.
    for future in futures:
        future.result()
    return len(pending)


def _store(work: _Work, digests: list[str]) -> None:
    hide_expected_tracebacks()
    with _one_thread:
        if work.project.params.compute.dask and work.stage != "frames":
            _take_a_gpu(work.project.root)
        job, build = _started(work)
    with nullcontext() if job.threaded else _one_thread:
        for digest in digests:
            if digest not in job.store:  # A retry repeats nothing.
                build(digest)


def _take_a_gpu(root: Path) -> None:
    """Spread a machine's workers over its GPUs. Torch remembers the choice for one thread only."""
    import torch

    from stvgbert.nn.device import usable_gpus

    if (count := usable_gpus()) > 1:
        torch.cuda.set_device(process_number(root) % count)


@lru_cache(maxsize=1)
def _started(work: _Work) -> tuple[StoreJob, Callable[[str], None]]:
    with chdir(work.project.root):  # Parameters may name models by relative paths.
        job = _job(work.project, work.stage)
        return job, job.builder()


def _job(project: Project, stage: str) -> StoreJob:
    job: StoreJob = import_module(f"stvgbert.stages.{stage}").job(project)
    return job


def _dask_runner(where: str) -> TaskRunner[Any]:
    try:
        from prefect_dask import DaskTaskRunner
    except ModuleNotFoundError:
        raise StvgbertError(
            "compute.dask needs Dask. Install it with `pip install prefect-dask`."
        ) from None
    logging.getLogger("distributed").setLevel(logging.WARNING)
    if where != "local":
        return DaskTaskRunner(address=where)
    cluster = {
        "n_workers": core_count(),
        "threads_per_worker": 1,
        "memory_limit": 0,  # An equal share of memory may be less than one model needs.
        "silence_logs": logging.CRITICAL,  # A task's fault comes back with its result.
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    return DaskTaskRunner(cluster_kwargs=cluster)
