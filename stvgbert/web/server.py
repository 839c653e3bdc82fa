"""Starting the server."""

import socket
from contextlib import suppress
from pathlib import Path

import uvicorn

from stvgbert.console import say
from stvgbert.errors import StvgbertError
from stvgbert.project.project import PARAMS, Project, find_root
from stvgbert.web.access import Access
from stvgbert.web.app import create_app
from stvgbert.web.service import Service

SHUTDOWN_SECONDS = 3


def serve(
    folder: Path | None,
    model: str | None,
    index: Path | None,
    follow_links: bool,
    access: Access,
    port: int,
) -> None:
    """Print the page's address, and answer until the process is told to stop."""
    folder = _served_folder(folder)
    with _listen(access.host, port) as listener:
        app = create_app(Service(folder, model, index, follow_links), access)
        # An access log would hold what people search for.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            ws="none",
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        say(f"Serving {folder}. Open this address in a browser, and stop with Ctrl-C:")
        host = f"[{access.host}]" if ":" in access.host else access.host
        print(f"http://{host}:{listener.getsockname()[1]}/", flush=True)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _served_folder(given: Path | None) -> Path:
    root = find_root()
    if root and (given is None or given.resolve() == root):
        if not (data := Project.open(root).data).is_dir():
            raise StvgbertError(
                f"The project's data, {data}, does not exist. Set data.root in {PARAMS} to a "
                "folder of videos, or name one: `stvgbert serve FOLDER`."
            )
        return data
    if not (folder := given or Path.cwd()).is_dir():
        raise StvgbertError(f"{folder} is not a folder. Give a folder of videos.")
    return folder


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise StvgbertError(
            f"Cannot listen on {host}, port {port} ({reason}). Give another --port or --host."
        ) from None
