"""Noticing that a video is no longer the one that was validated.

DVC misses this behind a linked folder or a `../` path, and when size and date stay the same.
"""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from stvgbert.console import say
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic, read_json
from stvgbert.project.yaml_file import load_yaml
from stvgbert.project.yaml_merge import with_key
from stvgbert.store import content_digests

VALIDATED = "artifacts/checked/digests.json"
"""Every video that the records named, by its path from the project. A missing one has null."""
GRAPH = "dvc.yaml"
ALWAYS_VALIDATE = "stages:\n  validate:\n    always_changed: true\n"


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


def watch_hidden_videos(root: Path, data: Path, names: Iterable[str]) -> None:
    """If DVC cannot see one of these videos of `data`, have it run `validate` every time.

    The stage's outputs change only with the videos, so the later stages are still skipped.
    """
    folders = sorted({data / Path(name).parent for name in names})
    hidden = next((folder for folder in folders if _leaves(data, folder)), None)
    if not hidden or always_validates(root) is not None:
        return
    keys = "stages", "validate", "always_changed"
    if text := with_key((root / GRAPH).read_bytes().decode(), ALWAYS_VALIDATE, keys):
        with atomic(root / GRAPH) as scratch:
            scratch.write_bytes(text.encode())
        say(
            f"DVC cannot see the videos in {hidden}, so {GRAPH} now marks `validate` as always "
            "changed. It reads only new or changed videos."
        )


def always_validates(root: Path) -> bool | None:
    """None if the graph does not say."""
    stage = load_yaml((root / GRAPH).read_bytes(), GRAPH)["stages"]["validate"]
    return stage.get("always_changed")


def _leaves(data: Path, folder: Path) -> bool:
    """DVC walks `data`, which may itself be a link, but follows no link to a folder inside it."""
    with suppress(ValueError):  # A name that no file can have.
        return not Path(os.path.realpath(folder)).is_relative_to(data.resolve())
    return False
