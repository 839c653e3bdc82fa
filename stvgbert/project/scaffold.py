"""Making a project from the files that the package carries, or adding what an older one lacks."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from stvgbert.datasets.formats.videos import files_beneath, is_video
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic
from stvgbert.project.dvc_command import DvcError, dvc
from stvgbert.project.params import Params
from stvgbert.project.params_file import read_params, set_params
from stvgbert.project.project import GRAPH_FILES, PARAMS, VERSION_FILE, Project, find_root
from stvgbert.project.user_files import DATA, DATA_POINTER, has_links, keep_links, outputs_in_use
from stvgbert.project.yaml_file import load_yaml
from stvgbert.project.yaml_merge import missing_keys, with_key
from stvgbert.source import release
from stvgbert.systems.few_shot.settings import FEW_SHOT
from stvgbert.systems.table import ZERO_SHOT

PACKAGE = Path(__file__).resolve().parents[1]
# In a wheel the project files lie inside the package; in a checkout, beside it.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent
IGNORE_FILES = (".dvc/.gitignore", ".dvcignore", ".gitignore")
COPIED = (*GRAPH_FILES, *IGNORE_FILES, ".dvc/config", PARAMS, "prefect.toml")
REPORT_PAGE = "reports/index.html"
FOR_OWN_VIDEOS = {"data.root": DATA, "systems": [ZERO_SHOT, FEW_SHOT], "retrain.system": FEW_SHOT}
SOURCE_DEPENDENCIES = re.compile(r"(?:^( *)- stvgbert/.*\n)+", re.MULTILINE)


def init(folder: Path) -> list[str]:
    """Add what the folder lacks, and return the names of those things. Nothing is taken away."""
    if not shutil.which("git"):
        raise StvgbertError("A project needs git, which is not installed. Install it.")
    new = not is_project(folder)
    templates = _templates()
    texts = {name: text for name, text in templates.items() if not os.path.lexists(folder / name)}
    added = list(texts)
    if new:
        texts |= _joined_ignore_files(folder, templates, present=templates.keys() - texts.keys())
    else:
        read_params(folder / PARAMS)  # A faulty file is for the user to correct first.
        for name in (name for name in (PARAMS, *GRAPH_FILES) if name not in texts):
            text, additions = _completed(folder, name, templates[name])
            if additions:
                texts[name] = text
                added += additions
    _refuse_outputs_in_use(folder, templates, _stage_names(folder))

    for name, text in texts.items():
        with atomic((folder / name).resolve()) as scratch:
            scratch.write_bytes(text.encode())
    if new and holds_videos(folder):
        set_params(folder / PARAMS, FOR_OWN_VIDEOS)
    if new:
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    # DVC cannot track a linked folder. The stages still notice changes in it.
    if not ((folder / DATA_POINTER).exists() or (folder / DATA).is_symlink()):
        _track_data(folder)
        added.append(DATA_POINTER)
    keep_links(folder)
    return added


def leave_demo(project: Project) -> list[str]:
    """Turn a project to the videos in data/, and name the changes. A choice of systems stays."""
    names = ["data.root"]
    if project.params.systems == Params().systems:
        names.append("systems")
    set_params(project.root / PARAMS, {name: FOR_OWN_VIDEOS[name] for name in names})
    return names


def _track_data(folder: Path) -> None:
    (folder / DATA).mkdir(exist_ok=True)
    options = ["--no-commit"] if has_links(folder) else []
    try:
        dvc(folder, ["add", *options, DATA], log=lambda _: None)
    except DvcError as error:
        raise StvgbertError(
            f"DVC cannot track {folder / DATA}. Put this right, and run `init` again:\n"
            f"{error.output}"
        ) from None


def is_project(folder: Path) -> bool:
    return find_root(folder) == folder.resolve()


def holds_videos(folder: Path) -> bool:
    return any(is_video(path.name) for path in files_beneath(folder / DATA))


def _templates() -> dict[str, str]:
    """The text of each file of a new project."""
    names = [*COPIED, *(f"flows/{path.name}" for path in sorted(TEMPLATE.glob("flows/*.py")))]
    texts = {name: (TEMPLATE / name).read_text(encoding="utf-8") for name in names}
    for name in GRAPH_FILES:
        # The project has no source folders, so its stages depend on the release instead.
        texts[name] = SOURCE_DEPENDENCIES.sub(rf"\1- {VERSION_FILE}\n", texts[name])
    return texts | {VERSION_FILE: f"{release()}\n"}


def _joined_ignore_files(
    folder: Path, templates: dict[str, str], present: Iterable[str]
) -> dict[str, str]:
    """In a folder that is no project yet, only ignore files can be shared with their owner."""
    report = {REPORT_PAGE} if (folder / REPORT_PAGE).exists() else set()
    if clashes := sorted({*present, *report} - set(IGNORE_FILES)):
        raise StvgbertError(
            f"{folder} already holds {', '.join(clashes)}. Choose a new folder, or move those away."
        )
    # The user's lines come last, where they overrule ours.
    return {name: templates[name] + _read(folder / name) for name in present}


def _completed(folder: Path, name: str, template: str) -> tuple[str, list[str]]:
    """A file's text with the stages or parameters that it lacks, and the names of those."""
    text, additions, stages = _read(folder / name), [], _stage_names(folder)
    for keys in missing_keys(load_yaml(text, name), load_yaml(template, name)):
        if name != PARAMS and (len(keys) > 2 or keys[-1] in stages):
            continue  # A stage that the project has, in whichever file, stays as it is.
        longer = with_key(text, template, keys)
        if name == PARAMS and len(keys) > 1 and not (longer and _same_settings(text, longer)):
            continue  # The setting has a default, which must stay in force.
        if longer is None:
            raise StvgbertError(
                f"{folder / name} lacks {keys[-1]}, which cannot be added inside {{...}}. "
                "Write one key on each line, and run `init` again."
            )
        text = longer
        additions.append(f"{'.'.join(keys)} in {name}")
    return text, additions


def _same_settings(*texts: str) -> bool:
    with suppress(StvgbertError):
        before, after = (Params.parse(load_yaml(text, PARAMS), PARAMS) for text in texts)
        return bool(before == after)
    return False


def _refuse_outputs_in_use(folder: Path, templates: dict[str, str], existing: set[str]) -> None:
    """DVC deletes a stage's outputs before it runs the stage, whoever made them."""
    for file in GRAPH_FILES:
        for name, stage in _stages(templates[file], file).items():
            used = () if name in existing else outputs_in_use((folder / file).parent, stage)
            for path in used:
                raise StvgbertError(
                    f"{path} lies where the project's {name} stage writes, and would be lost. "
                    "Rename it, or choose another folder."
                )


def _stage_names(folder: Path) -> set[str]:
    files = (file for file in GRAPH_FILES if (folder / file).exists())
    return {name for file in files for name in _stages(_read(folder / file), file)}


def _stages(text: str, file: str) -> dict[str, Any]:
    match load_yaml(text, file):
        case {"stages": dict(stages)}:
            return stages
    raise StvgbertError(f"{file} holds no stages. Restore it from git.")


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise StvgbertError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
