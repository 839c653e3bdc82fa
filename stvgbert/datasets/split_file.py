"""The content of splits.json, which git tracks and people may edit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import Field

from stvgbert.console import say
from stvgbert.datasets.dataset import VideoFacts
from stvgbert.datasets.recordings import MOST_GUARDED_FIRST
from stvgbert.datasets.records import Split
from stvgbert.errors import StvgbertError
from stvgbert.settings import Settings

NAME = "splits.json"
FORMAT_VERSION = 1


class Entry(Settings):
    """A video's split, with what recognises the video after it is renamed, remuxed or removed."""

    split: Split
    group: str | None = None
    digest: str | None = None
    stream_digest: str | None = None


class _Content(Settings):
    format_version: int = FORMAT_VERSION
    videos: dict[str, Entry] = Field(default_factory=dict)


def entries_of(content: Any) -> dict[str, Entry]:
    """By video."""
    version = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise StvgbertError(f"{NAME} is in the newer format {version}. Upgrade stvgbert.")
    return _Content.parse(content, NAME).videos


def recalled(entries: Mapping[str, Entry], videos: Mapping[str, VideoFacts]) -> dict[str, Entry]:
    """By video, the entry that its file, its pictures or else its name leads to."""
    by_digest = {entry.digest: entry for entry in entries.values()}
    by_pictures = {e.stream_digest: e for e in entries.values() if e.stream_digest}
    found = dict(entries)
    for name, video in videos.items():
        entry = by_digest.get(video.digest) or by_pictures.get(video.stream_digest or "")
        if entry and (name not in entries or entries[name].digest != video.digest):
            found[name] = entry
    return found


def keep_stored_copies_apart(
    entries: Mapping[str, Entry], videos: Mapping[str, VideoFacts]
) -> dict[str, VideoFacts]:
    """`videos`, changed so that remuxed copies stored in different splits are not joined.

    Joining them would move a stored split. Only the least guarded copies keep their stream digest,
    so a further copy follows those.
    """
    stored = {entry.digest: entry.split for entry in entries.values()}
    copies: dict[str, dict[str, Split]] = {}
    for name, video in sorted(videos.items()):
        if video.stream_digest and video.digest in stored:
            copies.setdefault(video.stream_digest, {})[name] = stored[video.digest]
    changed = dict(videos)
    for splits in copies.values():
        least_guarded = max(splits.values(), key=MOST_GUARDED_FIRST.index)
        if apart := [name for name, split in splits.items() if split != least_guarded]:
            changed |= {name: replace(videos[name], stream_digest=None) for name in apart}
            listed = ", ".join(f"{name} ({split})" for name, split in splits.items())
            say(
                f"{listed} hold the same pictures, which flatters the scores. They keep their "
                f"stored splits until you set them all to {least_guarded} in {NAME}."
            )
    return changed


def updated(earlier: dict[str, Entry], current: dict[str, Entry]) -> dict[str, Any]:
    """Removed videos stay listed, in case they come back. Renamed ones are listed once."""
    present = {entry.digest for entry in current.values() if entry.digest}
    absent = {name: entry for name, entry in earlier.items() if entry.digest not in present}
    return _Content(videos=dict(sorted((absent | current).items()))).model_dump(exclude_none=True)
