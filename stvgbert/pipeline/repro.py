"""Asking DVC to bring stages up to date."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from ruamel.yaml import YAML

from stvgbert import __version__
from stvgbert.console import say
from stvgbert.errors import StvgbertError
from stvgbert.pipeline.project import Project

GRAPH_FILES = ("dvc.yaml", "stages/dvc.yaml", "ablations/dvc.yaml")
VERSION_FILE = "stvgbert.version"
"""In a project made by `init`, what the stages depend on in place of the source."""
BUSY = ("is busy, it is being blocked", "Unable to acquire lock")


class DvcError(StvgbertError):
    """A DVC command failed. `output` holds what it printed."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


def targets(project: Project, stage: str) -> list[str]:
    """DVC's addresses for a stage's bare name. `train` means every system's."""
    if stage == "train":
        return [f"stages/dvc.yaml:train-{system}" for system in project.params.systems]
    names: dict[str, str] = {}
    for file in GRAPH_FILES:
        if (project.root / file).exists():
            names |= dict.fromkeys(YAML(typ="safe").load(project.root / file)["stages"], file)
    if file_of_stage := names.get(stage.partition("@")[0]):
        return [f"{file_of_stage}:{stage}"]
    raise LookupError(f"there is no stage {stage!r}; choose from train, {', '.join(names)}")


def repro(root: Path, addresses: Sequence[str] = (), log: Callable[[str], None] = say) -> None:
    """Run these stages with what they need; with none given, a bare `dvc repro`."""
    note_version(root)
    dvc(root, ["repro", *addresses], log)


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


def note_version(root: Path) -> None:
    """After an upgrade, make the stages of a project from `init` out of date."""
    path = root / VERSION_FILE
    if path.exists() and path.read_text().strip() != __version__:
        path.write_text(f"{__version__}\n")
