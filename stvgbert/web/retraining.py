"""Running the `retrain` flow for a client, in a process of its own."""

import codecs
import re
import subprocess
import sys
import threading
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from stvgbert.datasets.records import ANNOTATIONS
from stvgbert.errors import StvgbertError
from stvgbert.files import file_stamp
from stvgbert.project.journal import recent_runs
from stvgbert.project.params import DEMO_ROOT
from stvgbert.project.project import PARAMS, Project, find_root
from stvgbert.web.label_file import Conflict, Line

COMMAND = (sys.executable, "-m", "stvgbert", "flow", "retrain")
LOG = ".stvgbert/retrain.log"
OUTCOME = ".stvgbert/retrain.out"
RECENT_RUNS = 5

State = Literal["unavailable", "idle", "running", "finished", "failed"]


class RetrainStatus(BaseModel):
    state: State
    message: str = Field(default="", description="Why not, the stage, the decision or the fault.")


class Retraining:
    """The run writes to files, not pipes, so that it can finish even if the server is killed."""

    def __init__(self, folder: Path, root: Path | None) -> None:
        self.folder, self.root = folder, root
        self._process: subprocess.Popen[bytes] | None = None
        self._followed: tuple[int, str] | None = None
        self._starting = threading.Lock()

    def start(self) -> RetrainStatus:
        with self._starting:
            status = self.status()
            if not self.root or status.state == "unavailable":
                raise Conflict(status.message)
            if status.state == "running":
                raise Conflict("Retraining is under way. Let it finish.")
            (self.root / LOG).parent.mkdir(exist_ok=True)
            with (self.root / OUTCOME).open("wb") as out, (self.root / LOG).open("wb") as log:
                self._process = subprocess.Popen(
                    COMMAND, cwd=self.root, stdin=subprocess.DEVNULL, stdout=out, stderr=log
                )
        return self.status()

    def status(self) -> RetrainStatus:
        if obstacle := self._obstacle():
            return RetrainStatus(state="unavailable", message=obstacle)
        assert self.root
        if not self._process:
            return self._status_of_another(self.root)
        code, log = self._process.poll(), _text(self.root / LOG)
        if code is None:
            stages = re.findall(r"Running stage '(?:.*:)?(.*)'", log)
            return RetrainStatus(state="running", message=stages[-1] if stages else "")
        if code == 0:
            return RetrainStatus(state="finished", message=_text(self.root / OUTCOME))
        errors = re.findall(r"^Error: (.*)", log, re.MULTILINE)
        fault = errors[-1] if errors else f"It ended with status {code}."
        return RetrainStatus(state="failed", message=f"{fault} The log is {self.root / LOG}.")

    def _status_of_another(self, root: Path) -> RetrainStatus:
        """A run that began elsewhere, as before a restart. One that ended unseen is old news."""
        for run in recent_runs(root, RECENT_RUNS):
            if run.flow == "retrain" and run.state == "running":
                self._followed = run.pid, run.started
                return RetrainStatus(state="running")
            if (run.pid, run.started) == self._followed:
                state: State = "finished" if run.state == "completed" else "failed"
                return RetrainStatus(state=state, message=run.outcome or "It was interrupted.")
        return RetrainStatus(state="idle")

    def _obstacle(self) -> str | None:
        """Why the flow would not learn from the labels that this server writes."""
        if not self.root:
            if root := find_root(self.folder):
                return f"To retrain, start the server in {root}."
            return (
                "Retraining needs a project. Stop the server, move this folder to DIR/data, and "
                "run `stvgbert init DIR`. Then start the server in DIR. Labels and index are kept."
            )
        try:
            project = Project.open(self.root)
        except StvgbertError as error:
            return str(error)
        if project.data.resolve() != self.folder.resolve():
            return f"To retrain on these labels, set data.root in {PARAMS} to this folder."
        if project.params.data.format != "tubes":
            return f"Retraining reads {ANNOTATIONS} only if data.format in {PARAMS} is `tubes`."
        if project.params.data.root == DEMO_ROOT:
            return "The demo takes no labels. To retrain on it, run `stvgbert flow retrain`."
        path = self.folder / ANNOTATIONS
        if not (path.exists() and _holds_label(path, file_stamp(path))):
            return (
                "There is nothing to learn from yet. Search, and correct a hit in each of about "
                "ten videos. Marking hits wrong is not enough."
            )
        return None


@lru_cache(maxsize=1)
def _holds_label(path: Path, _stamp: str) -> bool:
    """The page asks every few seconds, and the stamp keeps an unchanged file from being read."""
    with path.open("rb") as file:
        records = (Line(text.removeprefix(codecs.BOM_UTF8)).record for text in file)
        return any(record and record.is_label for record in records)


def _text(path: Path) -> str:
    return path.read_text(errors="replace").strip() if path.exists() else ""
