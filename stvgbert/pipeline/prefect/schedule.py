"""Serving the `retrain` flow on the cron in params.yaml."""

import asyncio
import logging
import signal
import socket
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from contextvars import copy_context
from datetime import datetime
from typing import TYPE_CHECKING
from uuid import UUID
from zoneinfo import ZoneInfo

import psutil

from stvgbert.console import say
from stvgbert.errors import StvgbertError
from stvgbert.files import fingerprint
from stvgbert.pipeline.prefect.flow_runs import entrypoint, prefect_session
from stvgbert.project.locks import exclusively
from stvgbert.project.project import PARAMS, Project

if TYPE_CHECKING:
    from prefect.deployments.runner import RunnerDeployment
    from prefect.runner import Runner

POLL_SECONDS, STOP_SECONDS = 5, 20


def serve(project: Project) -> None:
    """Until Ctrl-C, SIGTERM or a closed terminal."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, _interrupt)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
        signal.signal(signal.SIGHUP, _interrupt)
    root = project.root
    with (
        suppress(KeyboardInterrupt),
        exclusively(root, "schedule"),
        prefect_session(root, scheduling=True),
    ):
        from prefect.runner import Runner
        from prefect.settings import get_current_settings

        # With one at a time, a run that falls due during another waits for its end.
        runner = Runner(limit=1, query_seconds=POLL_SECONDS)
        # These would report each waiting run at every poll, and a lost server with a traceback.
        logging.getLogger("prefect.runner").setLevel(logging.WARNING)
        logging.getLogger("prefect.FlowRunCancellingObserver").setLevel(logging.ERROR)
        deployment = asyncio.run(runner.aadd_deployment(_deployment(project)))
        settings = get_current_settings()
        print(f"Prefect UI: {settings.ui_url}", flush=True)
        with _polling(runner) as poller:
            _announce_runs(deployment, ZoneInfo(project.params.retrain.timezone), poller)
    say("The schedule is stopped.")


def _interrupt(_signal: int, _frame: object) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.SIG_IGN)  # A second one would cut the clean-up short.
    raise KeyboardInterrupt


def _deployment(project: Project) -> "RunnerDeployment":
    from prefect.deployments.runner import RunnerDeployment
    from prefect.schedules import Cron

    root, settings = project.root, project.params.retrain
    try:
        cron = Cron(settings.cron, timezone=settings.timezone)
    except ValueError:
        raise StvgbertError(
            f"{PARAMS}: retrain.cron: {settings.cron!r} is not a cron expression. Give minute, "
            'hour, day, month and weekday, such as "0 3 * * *".'
        ) from None
    # Projects that share a server must not take each other's runs.
    name = f"stvgbert-{fingerprint([socket.gethostname(), str(root)])[:8]}"
    return RunnerDeployment.from_entrypoint(
        entrypoint(root, "retrain"), name, schedule=cron, description=str(root)
    )


@contextmanager
def _polling(runner: "Runner") -> Iterator[Future[None]]:
    """The runner at work in a thread. Afterwards no process that it started is left."""
    me = psutil.Process()
    before = set(me.children(recursive=True))
    poller: Future[None] = Future()

    def poll() -> None:
        try:
            poller.set_result(asyncio.run(runner.start()))
        except Exception as error:
            poller.set_exception(error)

    # The copied context holds the server's address. A daemon, since it may wait on a dead server.
    threading.Thread(target=copy_context().run, args=(poll,), daemon=True).start()
    try:
        yield poller
    finally:
        started = set(me.children(recursive=True))
        if runner.started:
            runner.handle_sigterm()  # Cancels a run under way, and pauses the schedule.
        wait([poller], STOP_SECONDS)
        left = (started | set(me.children(recursive=True))) - before
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(left, timeout=POLL_SECONDS)


def _announce_runs(deployment: UUID, zone: ZoneInfo, poller: Future[None]) -> None:
    """Print each next run as the server plans it, which also shows that the server is there."""
    from prefect import get_client
    from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
    from prefect.client.schemas.sorting import FlowRunSort

    announced: datetime | None = None
    with get_client(sync_client=True) as client:
        while True:
            upcoming = {"expected_start_time": {"after_": datetime.now(zone)}}
            runs = client.read_flow_runs(
                deployment_filter=DeploymentFilter.model_validate({"id": {"any_": [deployment]}}),
                flow_run_filter=FlowRunFilter.model_validate(upcoming),
                sort=FlowRunSort.EXPECTED_START_TIME_ASC,
                limit=1,
            )
            if runs and (due := runs[0].expected_start_time) and due != announced:
                print(f"Next run: {due.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}", flush=True)
                announced = due
            if poller.done():
                raise StvgbertError(f"Prefect's runner stopped: {poller.exception()!r}.")
            time.sleep(POLL_SECONDS if announced else 1)
