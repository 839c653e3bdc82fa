"""Noticing that a video is no longer the one that was validated.

DVC misses this behind a linked folder or a `../` path, and when size and date stay the same.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from stvgbert.errors import StvgbertError
from stvgbert.files import read_json
from stvgbert.store import content_digests

VALIDATED = "artifacts/checked/digests.json"
"""Every video that the records named, by its path from the project. A missing one has null."""


class ReplacedVideo(StvgbertError):
    def __init__(self, path: object) -> None:
        super().__init__(
            f"{path} has changed since it was validated. Run `stvgbert run`, or "
            "`dvc repro --force --single-item validate` and then `dvc repro`."
        )


def current_digests(root: Path, paths: Iterable[str]) -> dict[str, str | None]:
    names = sorted(paths)
    digests = content_digests([root / name for name in names], root / ".stvgbert" / "digests")
    return dict(zip(names, digests, strict=True))


def replaced_videos(root: Path, digests: Mapping[str, str | None] | None = None) -> list[str]:
    """The paths whose content differs from `digests`, or else from what `validate` last saw."""
    if digests is None:
        digests = read_json(root / VALIDATED) if (root / VALIDATED).exists() else {}
    return [path for path, now in current_digests(root, digests).items() if now != digests[path]]
