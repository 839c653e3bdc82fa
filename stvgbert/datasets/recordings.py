"""Which records come from one recording, and so must share a split."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence

from stvgbert.datasets.dataset import VideoFacts
from stvgbert.datasets.records import Record, Split

MOST_GUARDED_FIRST: tuple[Split, ...] = ("test", "val", "train")
Key = tuple[str, object]


def recordings(records: Sequence[Record], videos: Mapping[str, VideoFacts]) -> list[list[int]]:
    """Positions in `records`, joined wherever they share a group, a video or a video's pictures."""
    parents: dict[Key, Key] = {}

    def root(key: Key) -> Key:
        while (parent := parents.setdefault(key, key)) != key:
            parents[key] = parents[parent]
            key = parent
        return key

    keys: list[Key] = []
    for position, record in enumerate(records):
        key: Key = (
            ("video", posixpath.normpath(record.video)) if record.video else ("alone", position)
        )
        keys.append(key)
        if record.group:
            parents[root(("group", record.group))] = root(key)
        if video := videos.get(record.video):
            parents[root(("pictures", video.stream_digest or video.digest))] = root(key)
    members: dict[Key, list[int]] = {}
    for position, key in enumerate(keys):
        members.setdefault(root(key), []).append(position)
    return list(members.values())


def given_split(recording: Iterable[Record]) -> Split | None:
    """The split that a recording's records state. If they differ, test data stays test data."""
    stated = {record.split for record in recording}
    return next((split for split in MOST_GUARDED_FIRST if split in stated), None)
