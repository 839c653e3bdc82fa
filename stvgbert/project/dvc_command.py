"""Running a DVC command in a project."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from stvgbert.console import say
from stvgbert.errors import StvgbertError

BUSY = ("is busy, it is being blocked", "Unable to acquire lock")


class DvcError(StvgbertError):
    """A DVC command failed. `output` holds what it printed."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


def dvc(root: Path, arguments: Sequence[str], log: Callable[[str], None] = say) -> None:
    """Run a DVC command in `root`, passing each line that it prints to `log`."""
    # Stages call `python`, which must be this one even if its environment is not active.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    lines = []
    with subprocess.Popen(
        [sys.executable, "-m", "dvc", *arguments],
        cwd=root,
        env=os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        assert process.stdout is not None
        try:
            for line in process.stdout:
                if line := line.rstrip():
                    lines.append(line)
                    log(line)
        except BaseException:
            process.terminate()
            raise
    if process.returncode:
        output = "\n".join(lines)
        busy = any(sign in output for sign in BUSY)
        cause = "another run is using this project. Let it finish" if busy else "the cause is above"
        raise DvcError(f"`dvc {arguments[0]}` failed: {cause}.", output)
