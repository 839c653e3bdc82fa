"""A Prefect server on this machine's loopback, which lives only as long as its parent process."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
from prefect.settings import get_current_settings

from stvgbert.errors import StvgbertError
from stvgbert.project.locks import exclusively

HOME = ".stvgbert/prefect"
HOST, USUAL_PORT = "127.0.0.1", 4200
START_SECONDS, STOP_SECONDS = 300, 15


@contextmanager
def local_server(root: Path, scheduling: bool) -> Iterator[str]:
    """Yield its API's address. Only a `scheduling` server has a UI and fires schedules."""
    log = root / ".stvgbert" / "prefect-server.log"
    with ExitStack() as stack:
        # Two that started together would both create the database.
        with exclusively(root, "start of a Prefect server", patience=START_SECONDS):
            process, origin = _start(root, scheduling, log)
            stack.callback(_stop, process)
            try:
                httpx.get(f"{origin}/api/health", timeout=START_SECONDS, trust_env=False)
            except httpx.TransportError:
                raise StvgbertError(f"The Prefect server did not start. {log} says why.") from None
        yield f"{origin}/api"


def _start(root: Path, scheduling: bool, log: Path) -> tuple[subprocess.Popen[bytes], str]:
    # It is handed a listening socket, so a request waits until it is ready, or fails if it dies.
    with _listen(USUAL_PORT if scheduling else 0) as listener, log.open("ab") as output:
        origin = f"http://{HOST}:{listener.getsockname()[1]}"
        process = subprocess.Popen(
            [sys.executable, "-m", __name__, str(listener.fileno()), str(int(scheduling))],
            env=_environment(root, origin, scheduling),
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            pass_fds=[listener.fileno()],
            start_new_session=True,  # After Ctrl-C, runs still have their last state to report.
        )
    return process, origin


def _stop(process: subprocess.Popen[bytes]) -> None:
    try:
        process.communicate(timeout=STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError:
        return socket.create_server((HOST, 0))


def _environment(root: Path, origin: str, scheduling: bool) -> dict[str, str]:
    home = root / HOME
    defaults = {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_UI_ENABLED": str(scheduling),
        "PREFECT_SERVER_UI_API_URL": "/api",
        # By default any page open in a browser could call the API, and so run code here.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": origin,
    }
    configured = get_current_settings().to_environment_variables(exclude_unset=True)
    return defaults | dict(os.environ) | configured


def _serve(listener: socket.socket, scheduling: bool) -> None:
    def end_with_parent() -> None:
        os.read(0, 1)  # Returns when the parent closes the pipe, or dies.
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=end_with_parent, daemon=True).start()
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=not scheduling, final=True)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), scheduling=sys.argv[2] == "1")
