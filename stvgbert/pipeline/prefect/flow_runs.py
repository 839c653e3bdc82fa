"""Running the project's flows, against the user's Prefect server or a local one."""

from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path

from stvgbert.console import say
from stvgbert.errors import StvgbertError

FLOWS = "flows"
LOCAL_RETRIES = 2
"""Enough for a busy database. Nobody restarts our own server, and Prefect would wait minutes."""


def flow_names(root: Path) -> list[str]:
    return sorted(path.stem for path in (root / FLOWS).glob("[!_.]*.py"))


def entrypoint(root: Path, name: str) -> str:
    """A flow is the function that has its file's name."""
    if name not in flow_names(root):
        raise StvgbertError(f"{root / FLOWS / name}.py is missing. Restore it from git.")
    return f"{FLOWS}/{name}.py:{name}"


def run_flow(root: Path, name: str) -> object:
    """Returns what the flow does: for ours, the result to print."""
    with prefect_session(root, scheduling=False):
        from prefect.flows import load_flow_from_entrypoint

        return load_flow_from_entrypoint(entrypoint(root, name), use_placeholder_flow=False)()


@contextmanager
def prefect_session(root: Path, scheduling: bool) -> Iterator[None]:
    """Work in `root`, with a server that answers. Import Prefect only inside the block."""
    with chdir(root), ExitStack() as stack:  # It reads prefect.toml from the current folder.
        import httpx
        from prefect import get_client
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker
        from prefect.settings import (
            PREFECT_API_URL,
            PREFECT_CLIENT_MAX_RETRIES,
            PREFECT_LOCAL_STORAGE_PATH,
            get_current_settings,
            temporary_settings,
        )

        from stvgbert.pipeline.prefect.server import HOME, local_server

        storage = root / HOME / "storage"
        stack.enter_context(temporary_settings(set_defaults={PREFECT_LOCAL_STORAGE_PATH: storage}))
        url = get_current_settings().api.url
        remedy = "Start it, or unset PREFECT_API_URL to do without."
        if not url:
            say("Starting a local Prefect server.")
            url = stack.enter_context(local_server(root, scheduling))
            remedy = "Run the command again."
            stack.enter_context(
                temporary_settings(
                    {PREFECT_API_URL: url}, set_defaults={PREFECT_CLIENT_MAX_RETRIES: LOCAL_RETRIES}
                )
            )
            # Logs and task states are sent in the background, and must arrive before it stops.
            stack.callback(EventsWorker.drain_all, timeout=10)
            stack.callback(APILogWorker.drain_all, timeout=10)
        try:
            with get_client(sync_client=True) as client:
                client.hello()
            yield
        except (httpx.HTTPError, RuntimeError) as error:
            cause = error if isinstance(error, httpx.HTTPError) else error.__cause__
            if not isinstance(cause, httpx.HTTPError):
                raise
            reason = str(cause).partition("\n")[0]
            raise StvgbertError(
                f"The Prefect server at {url} does not answer ({reason}). Finished stages are "
                f"kept. {remedy}"
            ) from None
