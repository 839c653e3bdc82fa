"""The project's recent flow runs, kept in plain files so that `status` needs no Prefect server."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import psutil

from stvgbert.files import read_json, write_json

FOLDER = ".stvgbert/flow-runs"
KEPT = 20
CLOCK_SLACK_SECONDS = 5


@dataclass
class FlowRun:
    flow: str
    started: str
    pid: int
    state: Literal["running", "completed", "failed", "interrupted"] = "running"
    outcome: str = ""
    """One line: the result, or the fault."""


@contextmanager
def journalled(root: Path, flow: str) -> Iterator[FlowRun]:
    """Record a run's start and end. The block may set its `outcome`."""
    for old in _entries(root)[KEPT:]:
        old.unlink(missing_ok=True)
    run, path = FlowRun(flow, now(), os.getpid()), root / FOLDER / f"{time.time_ns()}.json"
    write_json(path, asdict(run))
    try:
        yield run
        run.state = "completed"
    except Exception as error:
        run.state, run.outcome = "failed", str(error).partition("\n")[0]
        raise
    except BaseException:
        run.state = "interrupted"
        raise
    finally:
        write_json(path, asdict(run))


def recent_runs(root: Path, count: int) -> list[FlowRun]:
    """Newest first."""
    runs = [FlowRun(**read_json(path)) for path in _entries(root)[:count]]
    for run in runs:
        if run.state == "running" and not _is_alive(run):
            run.state = "interrupted"
    return runs


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _is_alive(run: FlowRun) -> bool:
    """After a crash, a process that began later may have been given the same number."""
    latest_start = datetime.fromisoformat(run.started).timestamp() + CLOCK_SLACK_SECONDS
    try:
        return bool(psutil.Process(run.pid).create_time() < latest_start)
    except psutil.Error:
        return False


def _entries(root: Path) -> list[Path]:
    return sorted((root / FOLDER).glob("[0-9]*.json"), reverse=True)
