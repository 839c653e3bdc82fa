"""What the flows in flows/ are made of."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from prefect import get_run_logger, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.states import State

from stvgbert.errors import StvgbertError
from stvgbert.pipeline.dvc.inputs import CHANGED_MEANWHILE
from stvgbert.pipeline.dvc.repro import repro, targets
from stvgbert.project.dvc_command import BUSY, DvcError
from stvgbert.project.journal import FlowRun, journalled
from stvgbert.project.locks import exclusively
from stvgbert.project.project import Project, require_root

RETRY_SECONDS: list[float] = [5, 30, 120]
EXPECTED_FAULTS = (StvgbertError, OSError, httpx.TransportError)
TRANSIENT_FAULTS = (
    *BUSY,
    CHANGED_MEANWHILE,
    "Could not download",
    "exited with -9",  # Killed, most often for memory; a shell in between reports it as 137.
    "exited with 137",
    "Input/output error",
    "Stale file handle",
)


def is_transient(error: BaseException) -> bool:
    """Whether a retry may succeed. It never does after bad data or settings."""
    text = error.output if isinstance(error, DvcError) else str(error)
    return any(sign in text for sign in TRANSIENT_FAULTS)


def _worth_retrying(_task: Any, _run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, BaseException) and is_transient(state.data)


step = task(
    cache_policy=NO_CACHE,  # DVC is the cache.
    retries=len(RETRY_SECONDS),
    retry_delay_seconds=RETRY_SECONDS,
    retry_condition_fn=_worth_retrying,
)
"""Makes a function a task that is retried after transient faults."""


@contextmanager
def flow_run(name: str) -> Iterator[tuple[Project, FlowRun]]:
    """The current project, and this run's entry in `status`. One run of a flow goes at a time."""
    hide_expected_tracebacks()
    root = require_root()
    with journalled(root, name) as run, exclusively(root, f"{name} flow"):
        yield Project.open(root), run


def run_stage(project: Project, stage: str) -> None:
    """Bring a stage up to date, by its name as `stvgbert run` takes it."""
    try:
        addresses = targets(project, stage)
    except LookupError:
        raise StvgbertError(
            f"This project lacks the stage {stage!r}. `stvgbert init .` adds it."
        ) from None
    for address in addresses:
        run_address(project, address)


def run_address(project: Project, address: str) -> None:
    _repro.with_options(name=address.rpartition(":")[2])(project, address)


def publish(key: str, markdown: str) -> None:
    create_markdown_artifact(markdown, key=key)


def hide_expected_tracebacks() -> None:
    """A fault that the user can put right has a message, and Prefect logs that as well."""
    for name in ("prefect.flow_runs", "prefect.task_runs"):
        logging.getLogger(name).addFilter(_is_unexpected)


def _is_unexpected(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], EXPECTED_FAULTS))


@step
def _repro(project: Project, address: str) -> None:
    try:
        repro(project.root, [address], get_run_logger().info)
    except DvcError as error:
        # `status` and Prefect's UI show this message without the log above it.
        if causes := re.findall(r"^Error: (.*)", error.output, re.MULTILINE):
            raise DvcError(causes[-1], error.output) from None
        raise
