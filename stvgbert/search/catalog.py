"""Which videos a folder holds, and which files of its index no video needs any more.

Several folders may share an index. Each has a catalog there, which names its videos' digests.
"""

import json
import os
import re
import time
from collections.abc import Collection, Iterator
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

    def scan(self) -> tuple[dict[str, str], dict[str, str]]:
        """Each video's digest by its name in the folder, and the fault of each unreadable one."""
        known = dict(_read(self._path).get("videos", self._videos).values())
        paths = {
            path.relative_to(self.folder).as_posix(): path for path in videos_beneath(self.folder)
        }
        videos, faults = {}, {}

        def look(name: str) -> None:
            try:
                name.encode()
                if not paths[name].is_file():
                    raise OSError(0, "it is a broken link, or no regular file")
                stamp = file_stamp(paths[name])
                videos[name] = [stamp, known.get(stamp) or file_digest(paths[name])]
            except OSError as error:
                faults[name] = f"{paths[name]} cannot be read ({error.strerror}). Put that right."
            except UnicodeError:
                faults[name] = f"The name {str(paths[name])!r} is not UTF-8. Rename the file."

        on_all_cores(look, list(paths), "Looking for new videos")
        self._videos = dict(sorted(videos.items()))
        return {name: digest for name, (_, digest) in self._videos.items()}, faults

    def save(self) -> None:
        """Record the last scan."""
        catalog = {"folder": self._place, "videos": self._videos}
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


def _read(path: Path) -> dict[str, Any]:
    """A missing or damaged catalog only means that its videos are hashed again."""
    with suppress(OSError, ValueError):
        match catalog := json.loads(path.read_bytes()):
            case {"folder": str(), "videos": dict()}:
                return dict(catalog)
    return {}


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
