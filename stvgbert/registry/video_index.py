"""Which index of videos a command uses: its project's, or the one in the videos' folder."""

import os
from functools import lru_cache
from pathlib import Path

from stvgbert.console import say
from stvgbert.index.store import IndexFolders, StoredIndex
from stvgbert.project.project import Project, find_root
from stvgbert.systems.grounder import Grounder
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder

INDEX = "index"
HOME = ".stvgbert"


def with_index(grounder: Grounder, folders: IndexFolders) -> Grounder:
    """Make `grounder` read and fill this index. The two networks have no use for one."""
    if isinstance(grounder, ZeroShotGrounder):
        grounder.index_of = lru_cache(maxsize=1)(StoredIndex(folders, grounder.models).index_of)
    return grounder


def project_index(project: Project) -> IndexFolders:
    """Only the `index` stage may write to its output, so commands keep their entries beside it."""
    return IndexFolders(project.scratch / INDEX, (project.artifacts / INDEX,))


def folder_index(folder: Path, home: Path | None = None) -> IndexFolders:
    """The index of the videos under `folder`, which is in `home` if that is given."""
    if home:
        return IndexFolders(home / INDEX)
    project = _project_of(folder)
    return project_index(project) if project else IndexFolders(folder / HOME / INDEX)


def dataset_index(dataset: Path) -> IndexFolders:
    """For `predict`, which can do without an index where it may not write one."""
    own = dataset / HOME / INDEX
    project = _project_of(dataset) or (Project.open() if find_root() else None)
    folders = project_index(project) if project else IndexFolders(own)
    assert folders.own
    nearest = next(one for one in (folders.own, *folders.own.parents) if os.path.lexists(one))
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return IndexFolders(folders.own, (*folders.others, *_indexes_above(dataset)))
    say(f"Nothing can be written in {nearest}, so the videos' analysis will not be kept.")
    return IndexFolders(None, (folders.own, *folders.others, *_indexes_above(dataset)))


def index_covering(video: Path) -> IndexFolders:
    """For `ground`, which leaves nothing behind unless the video is part of a project's data."""
    above = _indexes_above(video.parent)
    project = _project_of(video.parent) or (Project.open() if find_root() else None)
    if not project:
        return IndexFolders(None, above)
    folders = project_index(project)
    assert folders.own
    if _is_within(video.parent, project.data) and os.access(project.root, os.W_OK):
        return folders
    return IndexFolders(None, (folders.own, *folders.others, *above))


def _project_of(folder: Path) -> Project | None:
    """The project that `folder` lies in, or the current one if its data is linked to there."""
    if find_root(folder):
        return Project.open(folder)
    project = Project.open() if find_root() else None
    return project if project and _is_within(folder, project.data) else None


def _indexes_above(folder: Path) -> tuple[Path, ...]:
    indexes = (one / HOME / INDEX for one in (folder.resolve(), *folder.resolve().parents))
    return tuple(index for index in indexes if os.path.isdir(index))  # noqa: PTH112


def _is_within(folder: Path, outer: Path) -> bool:
    return folder.resolve().is_relative_to(outer.resolve())
