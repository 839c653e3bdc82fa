"""The content of splits.json, which git tracks and people may edit."""

from typing import Any

from pydantic import Field

from stvgbert.datasets.records import Split
from stvgbert.errors import StvgbertError
from stvgbert.settings import Settings

NAME = "splits.json"
FORMAT_VERSION = 1


class Entry(Settings):
    """A video's split, with what recognises the video after it is renamed or removed."""

    split: Split
    group: str | None = None
    digest: str | None = None


class _Content(Settings):
    format_version: int = FORMAT_VERSION
    videos: dict[str, Entry] = Field(default_factory=dict)


def entries_of(content: Any) -> dict[str, Entry]:
    """By video."""
    version = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise StvgbertError(f"{NAME} is in the newer format {version}. Upgrade stvgbert.")
    return _Content.parse(content, NAME).videos


def updated(earlier: dict[str, Entry], current: dict[str, Entry]) -> dict[str, Any]:
    """Removed videos stay listed, in case they come back. Renamed ones are listed once."""
    present = {entry.digest for entry in current.values() if entry.digest}
    absent = {name: entry for name, entry in earlier.items() if entry.digest not in present}
    return _Content(videos=dict(sorted((absent | current).items()))).model_dump(exclude_none=True)
