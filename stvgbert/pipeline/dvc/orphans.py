"""A killed `dvc` leaves its stage running, and that orphan would race the next run."""

import os
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from stvgbert.project.dvc_state import running_stage_name, writers


def end_with_dvc(root: Path) -> None:
    """If DVC started this process in `root`, end it as soon as DVC is gone."""
    # Not DVC_ROOT: under `dvc exp run --temp` that is another folder, with other processes.
    if running_stage_name() and (writing := set(writers(root).values())):
        dvc = next((parent for parent in psutil.Process().parents() if parent.pid in writing), None)
        threading.Thread(target=_end_after, args=(dvc,), daemon=True).start()


def _end_after(dvc: psutil.Process | None) -> None:
    with suppress(psutil.NoSuchProcess):
        while dvc and dvc.is_running() and dvc.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)
