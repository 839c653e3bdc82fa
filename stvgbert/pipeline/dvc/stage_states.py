"""Each stage's state, from DVC's own files but without its locks, which a running stage holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import psutil

from stvgbert.pipeline.dvc.repro import is_upgraded
from stvgbert.project.dvc_state import dvc_repo, writers
from stvgbert.project.project import GRAPH_FILES, VERSION_FILE
from stvgbert.project.videos import replaced_videos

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
    with dvc_repo(root) as repo:
        return _Survey(root, repo, GRAPH_FILES if ablations else (MAIN, STAGES)).run()


class _Survey:
    def __init__(self, root: Path, repo: Any, graph: Sequence[str]) -> None:
        self.root, self.repo = root, repo
        files = [file for file in graph if (root / file).exists()]
        self.stages = {file: repo.stage.load_all(str(root / file)) for file in files}
        every = (stage for stages in self.stages.values() for stage in stages)
        self.outputs = {Path(out.fs_path): out for stage in every for out in stage.outs}
        self.being_written = {path for path, pid in writers(root).items() if psutil.pid_exists(pid)}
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
        causes += [f"{out.def_path} was overwritten" for out in stage.outs if self._is_edited(out)]
        if stage.name == "validate" and not causes:
            causes = replaced_videos(self.root)
        if causes:
            return "changed", causes
        behind = sorted({one.name for one in earlier if one.state != "up to date"})
        return ("waiting" if behind else "up to date"), behind

    def _is_running(self, stage: Any) -> bool:
        return any(Path(out.fs_path) in self.being_written for out in stage.outs)

    def _is_edited(self, output: Any) -> bool:
        """The stores, which are persistent, are too large to read."""
        if output.persist or not output.hash_info or self._is_running(output.stage):
            return False
        return output.exists and not self._is_unchanged(output)

    def _output_holding(self, dependency: Any) -> Any:
        path = Path(dependency.fs_path)
        return next((self.outputs[p] for p in (path, *path.parents) if p in self.outputs), None)

    def _changes(self, dependency: Any) -> list[str]:
        if hasattr(dependency, "params"):
            changed = dependency.workspace_status().get(str(dependency), {})
            return list(changed) if isinstance(changed, dict) else [dependency.def_path]
        if output := self.outputs.get(Path(dependency.fs_path)):
            # What its stage recorded stands for it, so that no store of videos is read.
            same = output.hash_info == dependency.hash_info and not self._is_edited(output)
        elif Path(dependency.fs_path) == self.root / VERSION_FILE and is_upgraded(self.root):
            same = False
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
