"""The `index` stage."""

from collections.abc import Callable
from pathlib import Path

from stvgbert.index.models import Models
from stvgbert.index.store import IndexFolders, StoredIndex
from stvgbert.project.project import Project
from stvgbert.project.stores import StoreJob, raw_videos


def job(project: Project, folder: Path | None = None) -> StoreJob:
    """Read a video's entry with `read_index(job(project).store.path(digest))`."""
    videos, models = raw_videos(project), Models(project.params.zero_shot.index_settings())
    # What another stage, `search` or `predict` has analysed in this project is taken over.
    folders = IndexFolders(folder or project.artifacts / "index", project.index_folders)
    index = StoredIndex(folders, models)

    def start() -> Callable[[str], None]:
        return lambda digest: index.add(videos[digest], digest, quiet=True)

    # The models fill the cores, or the GPU, by themselves.
    return StoreJob("Index", index.store, videos, start, threaded=False)


def run(project: Project) -> None:
    job(project).run()
