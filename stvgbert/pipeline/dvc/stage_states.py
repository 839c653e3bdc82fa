"""Each stage's state, from DVC's own files but without its locks, which a running stage holds."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import psutil

from stvgbert.errors import StvgbertError
from stvgbert.project.project import GRAPH_FILES

MAIN, STAGES, ABLATIONS = GRAPH_FILES
State = Literal["up to date", "running", "not run", "changed", "waiting"]


@dataclass(frozen=True)
class StageState:
    name: str
    state: State
    causes: list[str]
    """What changed, or the stages that it waits for."""


def stage_states(root: Path, ablations: bool = True) -> list[StageState]:
    """In running order: the stages of a bare `dvc repro`, and the ablation's that have run."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo(str(root)) as repo:
            return _Survey(root, repo, GRAPH_FILES if ablations else (MAIN, STAGES)).run()
    except DvcException as error:
        raise StvgbertError(f"DVC cannot read the stages in {root}: {error}") from None


class _Survey:
    def __init__(self, root: Path, repo: Any, graph: Sequence[str]) -> None:
        self.root, self.repo = root, repo
        files = [file for file in graph if (root / file).exists()]
        self.stages = {file: repo.stage.load_all(str(root / file)) for file in files}
        every = (stage for stages in self.stages.values() for stage in stages)
        self.outputs = {Path(out.fs_path): out for stage in every for out in stage.outs}
        self.being_written = _being_written(root)
        self.states: dict[str, StageState] = {}
        self.hashes: dict[str, Any] = {}

    def run(self) -> list[StageState]:
        begun = [s for s in self.stages.get(ABLATIONS, []) if _has_run(s) or self._is_running(s)]
        for stage in (*self.stages[MAIN], *begun):
            self._visit(stage)
        return list(self.states.values())

    def _visit(self, stage: Any) -> StageState:
        if stage.name not in self.states:
            sources = (self._output_holding(dependency) for dependency in stage.deps)
            earlier = [self._visit(output.stage) for output in sources if output]
            self.states[stage.name] = StageState(stage.name, *self._state(stage, earlier))
        return self.states[stage.name]

    def _state(self, stage: Any, earlier: list[StageState]) -> tuple[State, list[str]]:
        if self._is_running(stage):
            return "running", []
        if not _has_run(stage):
            return "not run", []
        causes = ["its command"] if stage.cmd_changed else []
        causes += [cause for dependency in stage.deps for cause in self._changes(dependency)]
        causes += [f"{out.def_path} is missing" for out in stage.outs if not out.exists]
        if causes:
            return "changed", causes
        behind = sorted({one.name for one in earlier if one.state != "up to date"})
        return ("waiting" if behind else "up to date"), behind

    def _is_running(self, stage: Any) -> bool:
        return any(Path(out.fs_path) in self.being_written for out in stage.outs)

    def _output_holding(self, dependency: Any) -> Any:
        path = Path(dependency.fs_path)
        return next((self.outputs[p] for p in (path, *path.parents) if p in self.outputs), None)

    def _changes(self, dependency: Any) -> list[str]:
        if hasattr(dependency, "params"):
            changed = dependency.workspace_status().get(str(dependency), {})
            return list(changed) if isinstance(changed, dict) else [dependency.def_path]
        if output := self.outputs.get(Path(dependency.fs_path)):
            # What its stage recorded stands for it, so that no store of videos is read.
            same = output.hash_info == dependency.hash_info
        else:
            same = dependency.exists and self._is_unchanged(dependency)
        return [] if same else [dependency.def_path]

    def _is_unchanged(self, dependency: Any) -> bool:
        path = dependency.fs_path
        if path not in self.hashes:
            files = self.repo.dvcignore.find(self.repo.fs, path) if dependency.isdir() else [path]
            # Hashing new videos takes minutes, and their size already tells.
            if sum(Path(file).stat().st_size for file in files) != dependency.meta.size:
                return False
            self.hashes[path] = dependency.get_hash()
        return bool(self.hashes[path] == dependency.hash_info)


def _has_run(stage: Any) -> bool:
    return any(out.hash_info for out in stage.outs)


def _being_written(root: Path) -> set[Path]:
    try:
        writers = json.loads((root / ".dvc/tmp/rwlock").read_bytes()).get("write", {})
    except (FileNotFoundError, ValueError):  # The latter: DVC is rewriting it just now.
        return set()
    return {root / path for path, writer in writers.items() if psutil.pid_exists(writer["pid"])}
