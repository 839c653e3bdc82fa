"""Finding the videos that other people's files name, often by less than a full path."""

import filecmp
import os
import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath

from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.video.probe import Video, probe

VIDEO_SUFFIXES = {
    *(".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".webm", ".wmv"),
    # These come from camcorders, phones and surveillance recorders.
    *(".264", ".265", ".3g2", ".asf", ".avc", ".dav", ".divx", ".dv", ".f4v", ".h264", ".h265"),
    *(".hevc", ".ifv", ".m2t", ".m2v", ".mjpeg", ".mjpg", ".qt", ".tod", ".vob", ".vro", ".wtv"),
}
FACTS = ("fps", "frame_count", "width", "height")


def files_beneath(root: Path) -> Iterator[Path]:
    """Every file that is not hidden, in a fixed order, through linked folders too."""
    visited = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        real = Path(folder).resolve()
        if real in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def is_file(path: Path) -> bool:
    """Unlike `Path.is_file`, False for a path too long to exist, which an annotation may give."""
    return os.path.isfile(path)  # noqa: PTH113


def is_video(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in VIDEO_SUFFIXES


def stem_of(name: str) -> str:
    """A video's name without folders or extension, in characters that any file name can hold."""
    path = PurePosixPath(name)
    stem = unicodedata.normalize("NFC", path.stem if is_video(name) else path.name)
    # Upload forms rewrite names in the same way.
    return re.sub(r"[^\w.-]", "", stem.replace(" ", "_")).strip(".") or "video"


class Videos:
    """The videos in `place`, a folder or one file. `search` allows looking below a stated path.

    `chosen` says that the user pointed at `place`, so a video alone there needs no name.
    """

    def __init__(self, place: Path, *, search: bool, chosen: bool = False) -> None:
        self._file = place if place.is_file() else None
        self.folder = (place.parent if self._file else place).resolve()
        self._search, self._chosen = search, chosen
        self._found: dict[str, Path | None] = {}
        self._assumed = False

    def find(self, name: str) -> Path | None:
        if name not in self._found:
            self._found[name] = self._by_name(name) or self._alone(name)
        if self._assumed and len(self._found) > 1:
            first, second, *_ = self._found
            raise StvgbertError(
                f"The source names both {first!r} and {second!r}, but --videos holds one video. "
                "Give a folder that holds each under its name"
            )
        return self._found[name]

    def path_from(self, folder: Path, name: str) -> str:
        """The way from the resolved `folder` to a video, or to where it is expected."""
        found = self.find(name)
        if found is None:
            name += ".mp4" if name and not PurePosixPath(name).suffix else ""
            if not (self._chosen and name):
                return name
        return Path(os.path.relpath(found or self.folder / name, folder)).as_posix()

    def probe(self, name: str) -> Video | None:
        path = self.find(name)
        return probe(path) if path else None

    def described(self, record: Record) -> Record:
        """`record` with the facts that it lacks, if its video is at hand."""
        lacking = [fact for fact in FACTS if not getattr(record, fact)]
        video = self.probe(record.video) if lacking else None
        return record.replace(**{f: getattr(video, f) for f in lacking}) if video else record

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        index: dict[str, list[Path]] = {}
        for path in files_beneath(self.folder):
            if is_video(path.name):
                index.setdefault(stem_of(path.name).casefold(), []).append(path)
        return index

    def _by_name(self, name: str) -> Path | None:
        if self._file or not name:
            return None
        if is_file(self.folder / name):
            return self.folder / name
        if not self._search:
            return None
        stated = PurePosixPath(name)
        alike = self._by_stem.get(stem_of(name).casefold(), [])
        fitting = [path for path in alike if self._folders_agree(path, stated)]
        if not fitting:
            return None
        first, *others = [path for path in fitting if path.name == stated.name] or fitting
        for other in others:
            if not filecmp.cmp(first, other, shallow=False):
                raise StvgbertError(
                    f"{name!r} could be {first} or {other}. Keep one of them in {self.folder}"
                )
        return first

    def _folders_agree(self, path: Path, stated: PurePosixPath) -> bool:
        """Whether one path ends with the other's folders: `left/a.mp4` is not `right/a.mp4`."""
        folders = path.relative_to(self.folder).parent.parts
        return all(a == b for a, b in zip(folders[::-1], stated.parent.parts[::-1], strict=False))

    def _alone(self, name: str) -> Path | None:
        """The only video there is, for a source that gives a title or no name at all."""
        if self._file:
            only = [self.folder / self._file.name]
        elif self._chosen and not is_video(name):
            only = [path for paths in self._by_stem.values() for path in paths]
        else:
            return None
        self._assumed |= len(only) == 1
        return only[0] if len(only) == 1 else None
