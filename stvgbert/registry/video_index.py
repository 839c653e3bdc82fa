"""Which index of videos a command uses: its project's, or the one in the videos' folder."""

import os
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from stvgbert.console import say
from stvgbert.index.store import IndexFolders, StoredIndex, is_writable
from stvgbert.project.project import Project, find_root
from stvgbert.search.catalog import Catalog
from stvgbert.systems.grounder import Grounder
from stvgbert.systems.index_grounder import IndexGrounder

INDEX = "index"
HOME = ".stvgbert"


def with_index(grounder: Grounder, folders: IndexFolders) -> Grounder:
    """Make `grounder` read and fill this index, if it has a use for one."""
    if isinstance(grounder, IndexGrounder):
        grounder.index_of = lru_cache(maxsize=1)(StoredIndex(folders, grounder.models).index_of)
    return grounder


def project_index(project: Project) -> IndexFolders:
    """Only the `index` stage may write to its output, so commands keep their entries beside it."""
    return IndexFolders(project.scratch / INDEX, project.index_folders)


def folder_index(folder: Path, home: Path | None = None) -> IndexFolders:
    """For `index` and `search`. `home` takes the place of `folder`/.stvgbert."""
    project = _project_near(folder)
    if home or not (project and _is_within(folder, project.root, project.data)):
        return _reading_others((home or folder / HOME) / INDEX, folder, project)
    return _reading_others(project.scratch / INDEX, folder, project)


def with_dataset_index(grounder: Grounder, dataset: Path, videos: Collection[str]) -> Grounder:
    """For `predict`. The videos enter the catalog, or a later `index` would prune their entries."""
    folders = _dataset_index(dataset)
    if folders.own and isinstance(grounder, IndexGrounder):
        with StoredIndex(folders, grounder.models).lock("catalog"):
            catalog = Catalog(dataset, folders.own)
            catalog.scan(videos)
            catalog.save()
    return with_index(grounder, folders)


def _dataset_index(dataset: Path) -> IndexFolders:
    """`predict` can do without an index where it may not write one."""
    project = _project_near(dataset)
    own = (project.scratch if project else dataset / HOME) / INDEX
    if is_writable(own):
        return _reading_others(own, dataset, project)
    say(f"{own} cannot be written, so the videos' analysis will not be kept.")
    return _reading_others(None, dataset, project)


def index_covering(video: Path) -> IndexFolders:
    """For `ground`, which leaves nothing behind unless the video is part of a project's data."""
    project = _project_near(video.parent)
    own = project.scratch / INDEX if project and _is_within(video.parent, project.data) else None
    return _reading_others(own if own and is_writable(own) else None, video.parent, project)


def _project_near(folder: Path) -> Project | None:
    """The project that `folder` lies in, or else the current one."""
    root = find_root(folder) or find_root()
    return Project.open(root) if root else None


def _reading_others(own: Path | None, folder: Path, project: Project | None) -> IndexFolders:
    """Whatever the project or a folder above has analysed need not be analysed again."""
    homes = [one / HOME for one in (folder.resolve(), *folder.resolve().parents)]
    indexes = [*(home / INDEX for home in homes), *(project.index_folders if project else ())]
    others = filter(os.path.isdir, indexes)
    return IndexFolders(own and own.absolute(), tuple(others))


def _is_within(folder: Path, *outer: Path) -> bool:
    return any(folder.resolve().is_relative_to(one.resolve()) for one in outer)
