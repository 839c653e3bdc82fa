"""Starting the server."""

import socket
from contextlib import suppress
from pathlib import Path

import uvicorn

from stvgbert.console import say
from stvgbert.errors import StvgbertError
from stvgbert.project.params import DEMO_ROOT
from stvgbert.project.project import PARAMS, Project, find_root
from stvgbert.project.scaffold import holds_videos, leave_demo
from stvgbert.project.user_files import DATA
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
    folder = served_folder(folder)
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


def served_folder(given: Path | None) -> Path:
    root = find_root()
    if root and (given is None or given.resolve() == root):
        return _project_data(Project.open(root))
    if not (folder := given or Path.cwd()).is_dir():
        raise StvgbertError(f"{folder} is not a folder. Give a folder of videos.")
    return folder


def _project_data(project: Project) -> Path:
    """`init` sets an empty project up for the demo, though the user's videos may come next."""
    is_on_demo = project.params.data.root == DEMO_ROOT
    if is_on_demo and holds_videos(project.root):
        if not project.data.exists():
            changed = leave_demo(project)
            say(f"Set the project up for {DATA}/. Changed in {PARAMS}: {', '.join(changed)}.")
            return project.root / DATA
        say(f"This is the demo. For your videos, set data.root in {PARAMS} to `{DATA}`.")
    if project.data.is_dir():
        return project.data
    if is_on_demo:
        raise StvgbertError(
            f"There are no videos in {project.root / DATA}. Put some there, or draw the demo "
            "with `stvgbert run demo`."
        )
    raise StvgbertError(
        f"The project's data, {project.data}, does not exist. Set data.root in {PARAMS} to a "
        "folder of videos, or name one: `stvgbert serve FOLDER`."
    )


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise StvgbertError(
            f"Cannot listen on {host}, port {port} ({reason}). Give another --port or --host."
        ) from None
