"""Asking DVC to bring stages up to date."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from stvgbert.console import say
from stvgbert.errors import StvgbertError
from stvgbert.project.dvc_command import dvc
from stvgbert.project.project import GRAPH_FILES, VERSION_FILE, Project
from stvgbert.project.user_files import protect_user_files
from stvgbert.project.videos import always_validates, replaced_videos
from stvgbert.project.yaml_file import load_yaml
from stvgbert.source import release

TAUGHT_STAGES = ("train-stvgbert", "train-tube-matcher")


def targets(project: Project, stage: str) -> list[str]:
    """DVC's addresses for a stage's bare name. `train` means every system's."""
    if stage == "train":
        return [f"stages/dvc.yaml:train-{system}" for system in project.params.systems]
    names = {name: file for file, name, _ in _stages(project.root)}
    if file_of_stage := names.get(stage.partition("@")[0]):
        return [f"{file_of_stage}:{stage}"]
    raise LookupError(f"there is no stage {stage!r}; choose from train, {', '.join(names)}")


def repro(root: Path, addresses: Sequence[str] = (), log: Callable[[str], None] = say) -> None:
    """Run these stages with what they need; with none given, a bare `dvc repro`."""
    _require_stages_to_heed_the_teacher(Project.open(root))
    protect_user_files(root, addresses)
    note_version(root)
    # DVC sees most replaced videos by itself. For the others, it has to be forced.
    for options in ([], ["--force", "--single-item"]):
        if replaced_videos(root) and not always_validates(root):
            dvc(root, ["repro", *options, "dvc.yaml:validate"], log)
    dvc(root, ["repro", *addresses], log)


def _stages(root: Path) -> Iterator[tuple[str, str, Any]]:
    """Each stage's file, name and definition."""
    for file in GRAPH_FILES:
        if (root / file).exists():
            for name, stage in load_yaml((root / file).read_bytes(), file)["stages"].items():
                yield file, name, stage


def _require_stages_to_heed_the_teacher(project: Project) -> None:
    """In a project from before the `teach` stage, DVC would miss its answers, or use stale ones."""
    if project.params.teacher.model is None:
        return
    taught = project.taught.relative_to(project.root).as_posix()
    for file, name, stage in _stages(project.root):
        if name in TAUGHT_STAGES and taught not in stage.get("deps", []):
            raise StvgbertError(
                f"`teacher.model` is set, but {name} would not wait for the teacher. Run "
                f"`stvgbert init .`, and in {file} add `- {taught}` to the deps of "
                f"{' and '.join(TAUGHT_STAGES)}."
            )


def note_version(root: Path) -> None:
    """After an upgrade, make the stages of a project from `init` out of date."""
    if is_upgraded(root):
        (root / VERSION_FILE).write_text(f"{release()}\n")


def is_upgraded(root: Path) -> bool:
    path = root / VERSION_FILE
    return path.exists() and path.read_text().strip() != release()
