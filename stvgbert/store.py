"""The per-video cache under frames, features, proposals and the index."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any, Self

from stvgbert.files import atomic, file_digest, file_stamp, fingerprint, remove
from stvgbert.parallel import on_all_cores
from stvgbert.source import code_fingerprint


class VideoStore:
    """One file per video, named by the video's content and by everything that shaped the file.

    A replaced video, a changed setting or changed code gives another name, so nothing stale
    can be read. Write entries with `files.atomic`: a file that exists is then whole.
    """

    def __init__(self, folder: Path, suffix: str, format_version: int, settings: Any) -> None:
        self.folder = folder
        self.tag = f"v{format_version}-{fingerprint(settings)[:12]}"
        self.suffix = suffix

    def made_by(self, *modules: str) -> Self:
        """This store, with names that also follow the code in these modules and their imports."""
        store = copy(self)
        store.tag = f"{self.tag}-{code_fingerprint(*modules)[:8]}"
        return store

    def path(self, digest: str) -> Path:
        return self.folder / f"{digest}-{self.tag}{self.suffix}"

    def __contains__(self, digest: str) -> bool:
        return self.path(digest).exists()

    def prune(self, keep: Iterable[str]) -> int:
        """Delete everything but the current entries of these digests; return how many went."""
        self.folder.mkdir(parents=True, exist_ok=True)
        stale = set(self.folder.iterdir()) - {self.path(digest) for digest in keep}
        for path in stale:
            remove(path)
        return len(stale)


def content_digests(paths: Sequence[Path], cache: Path) -> list[str | None]:
    """Each file's digest, or None if it cannot be read. An unchanged file is read only once."""
    digests: dict[Path, str | None] = dict.fromkeys(paths)
    unknown = {}
    for path in digests:
        with suppress(OSError, ValueError):  # The latter: a name that no file can have.
            if path.is_file() and (entry := cache / file_stamp(path)).exists():
                digests[path] = entry.read_text()
            elif path.is_file():
                unknown[path] = entry

    def read(path: Path) -> None:
        with suppress(OSError):
            digests[path] = digest = file_digest(path)
            with atomic(unknown[path]) as scratch:
                scratch.write_text(digest)

    on_all_cores(read, list(unknown), "Hashing videos")
    return [digests[path] for path in paths]
