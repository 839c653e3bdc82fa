"""Which videos a folder holds, and which files of its index no video needs any more.

Several folders may share an index. Each has a catalog there, which names its videos' digests.
"""

import json
import os
import re
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from stvgbert.datasets.formats.videos import files_beneath, is_video
from stvgbert.files import file_digest, file_stamp, fingerprint
from stvgbert.index.store import writing_privately
from stvgbert.parallel import on_all_cores

OUR_FILE = re.compile(
    r"(?P<digest>[0-9a-f]{24})-v\d+-[0-9a-f]{12}-(?P<code>[0-9a-f]{8}(-[0-9a-f]{8})?)"
    r"\.(safetensors|rows|failed)"
)
PARTIAL_FILE = re.compile(r"\.partial-\d+-[0-9a-f]{24}\.(safetensors|rows|failed|catalog)")
ABANDONED_SECONDS = 3600
"""A partial file that is this old was left by a killed process."""


class Catalog:
    def __init__(self, folder: Path, index: Path) -> None:
        self.folder, self.index = folder, index
        # An index inside the folder stays valid when the two are moved together.
        real, inside = folder.resolve(), index.resolve().is_relative_to(folder.resolve())
        self._place = os.path.relpath(real, index.resolve()) if inside else str(real)
        self._path = index / f"{fingerprint(self._place)}.catalog"
        self._videos: dict[str, list[str]] = {}
        self._mounts: list[str] = []

    def scan(self, names: Collection[str] | None = None) -> tuple[dict[str, str], dict[str, str]]:
        """Each video's digest by its name in the folder, and why other names cannot be read.

        With `names`, only those are looked at. An earlier video stays in the catalog until it is
        known to be deleted, since a disk may be unplugged and its analysis took hours.
        """
        saved = _read(self._path)
        earlier, mounts = saved.get("videos", self._videos), set(saved.get("mounts", ()))
        known, links = dict(earlier.values()), []
        if names is None:
            files = [p.relative_to(self.folder).as_posix() for p in files_beneath(self.folder)]
            names = [name for name in files if is_video(name)]
            links = [name for name in files if not Path(name).suffix]
        videos, faults = {}, {}

        def look(name: str) -> None:
            path = self.folder / name
            try:
                name.encode()
                if not path.is_file():
                    raise OSError(0, "it is a broken link, or no regular file")
                stamp = file_stamp(path)
                videos[name] = [stamp, known.get(stamp) or file_digest(path)]
            except OSError as error:
                faults[name] = _unreadable(path, error)
            except ValueError:
                faults[name] = f"The name {str(path)!r} is not UTF-8. Rename the file."

        on_all_cores(look, list(names), "Looking for new videos")
        unseen = earlier.keys() - videos.keys()
        for name in sorted({*links, *_folders_of(unseen)}):
            if fault := _out_of_reach(self.folder / name, was_mounted=name in mounts):
                faults[name] = fault
        kept = {
            name: earlier[name]
            for name in unseen
            if not videos
            or os.path.lexists(self.folder / name)
            or faults.keys() & {name, *_folders_of([name])}
        }
        self._videos = dict(sorted((kept | videos).items()))
        self._mounts = sorted(
            (mounts & faults.keys())
            | {name for name in _folders_of(self._videos) if _is_mounted(self.folder / name)}
        )
        return {name: digest for name, (_, digest) in sorted(videos.items())}, faults

    def save(self) -> None:
        """Record the last scan."""
        catalog = {"folder": self._place, "videos": self._videos, "mounts": self._mounts}
        if catalog != _read(self._path):
            with writing_privately(self._path) as scratch:
                scratch.write_text(json.dumps(catalog))

    def prune(self, tags: Collection[str]) -> int:
        """Delete our files that no catalog's video needs, and return the number of such videos.

        Files also go that other code made than that in the stores' `tags`. Those for other settings
        stay, so that asking with another model costs the first one nothing.
        """
        current_code = {tag.split("-", 2)[2] for tag in tags}
        needed, gone = self._needed_digests(), set()
        for path in self.index.iterdir():
            with suppress(OSError):  # Windows cannot delete a file that is being read.
                if ours := OUR_FILE.fullmatch(path.name):
                    gone |= {ours["digest"]} - needed
                    if ours["digest"] in gone or ours["code"] not in current_code:
                        path.unlink()
                elif PARTIAL_FILE.fullmatch(path.name) and _age(path) > ABANDONED_SECONDS:
                    path.unlink()
        return len(gone)

    def _needed_digests(self) -> set[str]:
        own = {digest for _, digest in self._videos.values()}
        needed = set(own)
        for path in self.index.glob("*.catalog"):
            other = _read(path) if path != self._path else {}
            digests = {digest for _, digest in other.get("videos", {}).values()}
            # A missing folder may be on a disk that is unplugged, unless its videos are now here.
            has_moved = 2 * len(digests & own) > len(digests)
            if has_moved and not os.path.lexists(self.index / other["folder"]):
                path.unlink()
            else:
                needed |= digests
        return needed


def videos_beneath(folder: Path) -> Iterator[Path]:
    return (path for path in files_beneath(folder) if is_video(path.name))


def _folders_of(names: Iterable[str]) -> set[str]:
    return {folder.as_posix() for name in names for folder in Path(name).parents[:-1]}


def _is_mounted(path: Path) -> bool:
    return os.path.ismount(Path(os.path.realpath(path)))


def _out_of_reach(path: Path, was_mounted: bool) -> str | None:
    """Why the videos that may lie beneath `path` cannot be seen now."""
    remedy = "Connect its disk, or delete it to forget its videos."
    try:
        with os.scandir(path) as contents:
            if was_mounted and not _is_mounted(path) and not any(contents):
                return f"{path} is an empty mount point. {remedy}"
    except (FileNotFoundError, NotADirectoryError):
        if path.is_symlink() and not path.exists():
            return f"{path} is a broken link. {remedy}"
    except OSError as error:
        return _unreadable(path, error)
    return None


def _unreadable(path: Path, error: OSError) -> str:
    return f"{path} cannot be read ({error.strerror}). Put that right."


def _read(path: Path) -> dict[str, Any]:
    """A missing or damaged catalog only means that its videos are hashed again."""
    with suppress(OSError, ValueError):
        match catalog := json.loads(path.read_bytes()):
            case {"folder": str(), "videos": dict()}:
                return dict(catalog)
    return {}


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
