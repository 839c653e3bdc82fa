"""A killed `dvc` leaves its stage running, and that orphan would race the next run."""

import json
import os
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil


def end_with_dvc() -> None:
    """If DVC started this process, end it as soon as DVC is gone."""
    writers = _writing_processes()
    if writers:
        dvc = next((parent for parent in psutil.Process().parents() if parent.pid in writers), None)
        threading.Thread(target=_end_after, args=(dvc,), daemon=True).start()


def _writing_processes() -> set[int]:
    """Those that DVC lists as writing outputs. Our own is listed even if it has already died."""
    try:
        locks = json.loads(Path(os.environ["DVC_ROOT"], ".dvc/tmp/rwlock").read_bytes())
        return {holder["pid"] for holder in locks["write"].values()}
    except (KeyError, OSError, ValueError):
        return set()


def _end_after(dvc: psutil.Process | None) -> None:
    with suppress(psutil.NoSuchProcess):
        while dvc and dvc.is_running() and dvc.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)
