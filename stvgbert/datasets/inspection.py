"""Proving that a dataset's videos decode, and remembering it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av

from stvgbert.datasets.dataset import VideoFacts
from stvgbert.errors import StvgbertError
from stvgbert.files import read_json, write_json
from stvgbert.parallel import on_all_cores
from stvgbert.store import VideoStore, content_digests
from stvgbert.video.bitstream import stream_digest
from stvgbert.video.probe import VideoError, probe_by_decoding

FORMAT_VERSION = 3
MISSING = (
    "there is no such file. Put the video there, or correct `video`: a path from the dataset's "
    "folder, with / between folders."
)
UNREADABLE = "the file cannot be read. Check its permissions and its disk."


def inspect_videos(
    root: Path, names: Iterable[str], cache: Path | None
) -> tuple[dict[str, VideoFacts], dict[str, str]]:
    """By name: the facts of each sound video, and the fault and remedy of each other one.

    A file is hashed once while it is unchanged, and a content is decoded once under any name.
    """
    paths = {name: root / name for name in sorted(names)}
    with TemporaryDirectory() as scratch:
        cache = cache or Path(scratch)
        digests = content_digests(list(paths.values()), cache / "digests")
        by_digest = dict(zip(digests, paths.values(), strict=True))
        findings = _findings({d: path for d, path in by_digest.items() if d}, cache / "probes")
    sound, faults = {}, {}
    for (name, path), digest in zip(paths.items(), digests, strict=True):
        if not digest:
            # Unlike `Path.is_file`, this does not raise for a name that is too long.
            faults[name] = UNREADABLE if os.path.isfile(path) else MISSING  # noqa: PTH113
        elif isinstance(finding := findings[digest], str):
            faults[name] = finding
        else:
            sound[name] = VideoFacts(**finding)
    return sound, faults


def _findings(paths: dict[str, Path], folder: Path) -> dict[str, Any]:
    """By digest, what decoding shows. Each is stored as it comes, so a killed run keeps it."""
    store = VideoStore(folder, ".json", FORMAT_VERSION, av.__version__).made_by(__name__)
    findings = {}
    for digest in paths:
        if digest in store:
            with suppress(StvgbertError):  # A damaged entry is made again.
                findings[digest] = read_json(store.path(digest))

    def decode(digest: str) -> None:
        findings[digest] = _decode(digest, paths[digest])
        write_json(store.path(digest), findings[digest])

    on_all_cores(decode, [digest for digest in paths if digest not in findings], "Checking videos")
    return findings


def _decode(digest: str, path: Path) -> dict[str, Any] | str:
    try:
        video = probe_by_decoding(path)
        pictures = stream_digest(path)
    except VideoError as error:
        return "the file " + str(error).removeprefix(str(path)).lstrip(": ")
    return asdict(
        VideoFacts(digest, video.frame_count, video.width, video.height, video.fps, pictures)
    )
