"""Giving each recording a split, once and for good."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic import Field, model_validator

from stvgbert.console import say
from stvgbert.datasets.dataset import Dataset, VideoFacts
from stvgbert.datasets.recordings import MOST_GUARDED_FIRST, given_split, recordings
from stvgbert.datasets.records import Record, Split
from stvgbert.datasets.split_file import (
    Entry,
    entries_of,
    keep_stored_copies_apart,
    recalled,
    updated,
)
from stvgbert.files import fingerprint
from stvgbert.settings import Settings


class SplitSettings(Settings):
    val: float = Field(default=0.1, ge=0, lt=1)
    test: float = Field(default=0.1, ge=0, lt=1)
    """Both are shares of the recordings. A share above 0 gets at least one."""
    seed: int = 0

    @model_validator(mode="after")
    def _leave_some_for_training(self) -> Self:
        if self.val + self.test >= 1:
            raise ValueError("val and test must add up to less than 1")
        return self


@dataclass
class _Recording:
    positions: list[int]
    records: list[Record]
    digests: dict[str, str | None]
    """By video; None for one that was set aside."""
    labelled: bool
    """Whether it has a usable label with a span, and so counts towards a split's share."""
    given: Split | None
    split: Split | None = None


def assign_splits(
    dataset: Dataset, recorded: dict[str, Any], settings: SplitSettings
) -> tuple[Dataset, dict[str, Any]]:
    """The dataset with a split on every label, and the new content of splits.json."""
    entries = entries_of(recorded)
    videos = keep_stored_copies_apart(entries, dataset.videos)
    found = sorted(_recordings(dataset, videos), key=lambda one: _sort_key(one, settings.seed))
    labelled = [one for one in found if one.labelled]
    val_from_train = settings.val > 0 and all(one.given != "val" for one in labelled)
    _recall(found, entries, videos, val_from_train)
    _place(labelled, settings, val_from_train)
    _place_the_rest(found, settings)

    records, usable = _all_records(dataset)
    for one in found:
        for at, record in zip(one.positions, one.records, strict=True):
            unsplit_query = at < usable and record.is_query and not record.split
            if not unsplit_query and record.split in (None, one.given):
                records[at] = record.replace(split=one.split)
    kept = len(dataset.records)
    assigned = replace(
        dataset, records=records[:kept], rejected=records[kept:usable], set_aside=records[usable:]
    )
    return assigned, _record(found, entries, videos, val_from_train)


def _all_records(dataset: Dataset) -> tuple[list[Record], int]:
    """The usable records and then those set aside, with the number of usable ones."""
    usable = [*dataset.records, *dataset.rejected]
    return [*usable, *dataset.set_aside], len(usable)


def _recordings(dataset: Dataset, videos: dict[str, VideoFacts]) -> list[_Recording]:
    """All but those that need no split, having only queries and rejected tubes, or no video."""
    records, usable = _all_records(dataset)
    digest_of = {name: video.digest for name, video in videos.items()}
    found = []
    for positions in recordings(records, videos):
        members = [records[at] for at in positions]
        digests = {record.video: digest_of.get(record.video) for record in members if record.video}
        labelled = any(at < len(dataset.records) and records[at].span for at in positions)
        if digests and any(at >= usable or records[at].is_label for at in positions):
            found.append(_Recording(positions, members, digests, labelled, given_split(members)))
    return found


def _sort_key(recording: _Recording, seed: int) -> str:
    """From the seed and the videos' content, so that renaming a file does not change its split."""
    known = [digest for digest in recording.digests.values() if digest]
    return fingerprint([seed, min(known or recording.digests)])


def _is_ours_to_place(recording: _Recording, val_from_train: bool) -> bool:
    return recording.given is None or (recording.given == "train" and val_from_train)


def _recall(
    found: Sequence[_Recording],
    entries: dict[str, Entry],
    videos: dict[str, VideoFacts],
    val_from_train: bool,
) -> None:
    """Give each recording the split that it states, or that it had before."""
    by_video = recalled(entries, videos)
    by_group = {entry.group: entry for entry in entries.values() if entry.group}
    for one in found:
        if not _is_ours_to_place(one, val_from_train):
            one.split = one.given
            continue
        known = [by_video[name] for name in one.digests if name in by_video]
        known = known or [by_group[r.group] for r in one.records if r.group in by_group]
        # What a model may have learnt from can never again test one.
        before = [split for split in MOST_GUARDED_FIRST if any(e.split == split for e in known)]
        if before:
            one.split = "train" if one.given and before[-1] == "test" else before[-1]
        if len(before) > 1:
            say(f"{', '.join(one.digests)} are one recording, so all are now in {one.split}.")


def _place(labelled: Sequence[_Recording], settings: SplitSettings, val_from_train: bool) -> None:
    """New recordings fill test and val up to their shares, and the rest are for training."""
    new = [one for one in labelled if one.split is None]
    if not new and all(one.split != "train" for one in labelled):
        return
    has_train = any(one.split == "train" for one in labelled)
    wanted = {
        split: max(1, round(share * len(labelled))) for split, share in _shares(settings).items()
    }
    counts = Counter(one.split for one in labelled)
    # Each split gets its first recording before any gets a second.
    turns: list[Split] = [split for split in wanted if not counts[split]]
    if not has_train:
        turns.insert(len(new) - 1, "train")  # With too few recordings, val or test goes without.
    for split, count in wanted.items():
        turns += [split] * (count - max(counts[split], 1))
    unstated = [one for one in new if not one.given]
    stated = [one for one in new if one.given]
    for split in turns:
        queue = unstated if split == "test" else stated or unstated
        if queue:
            queue.pop().split = split
    for one in unstated + stated:
        one.split = "train"

    train = [one for one in labelled if one.split == "train"]
    if val_from_train and all(one.split != "val" for one in labelled) and len(train) > 1:
        moved = train.pop()
        moved.split = "val"
        say(f"No val recording was left, so {', '.join(moved.digests)} moved there from train.")
    filled = {one.split for one in labelled}
    if empty := [split for split in wanted if split not in filled]:
        say(
            f"No recording is in {' or '.join(empty)}. Add videos, or state each record's `split`. "
            "Videos that share a group or their content count as one recording."
        )


def _place_the_rest(found: Sequence[_Recording], settings: SplitSettings) -> None:
    """Recordings with only absent truth or set-aside records get a split, to be counted there."""
    counts = Counter(one.split for one in found)
    for one in found:
        if one.split is None:
            shares = _shares(settings).items()
            short = (split for split, share in shares if counts[split] < round(share * len(found)))
            one.split = one.given or next(short, "train")
            counts[one.split] += 1


def _shares(settings: SplitSettings) -> dict[Split, float]:
    shares: dict[Split, float] = {"test": settings.test, "val": settings.val}
    return {split: share for split, share in shares.items() if share > 0}


def _record(
    found: Sequence[_Recording],
    entries: dict[str, Entry],
    videos: dict[str, VideoFacts],
    val_from_train: bool,
) -> dict[str, Any]:
    """Only our own choices are recorded: a stated split stands in its record."""
    current = {}
    for one in found:
        if one.split and _is_ours_to_place(one, val_from_train):
            groups = {record.video: record.group for record in one.records if record.group}
            for name in one.digests:
                # A video that was set aside keeps the digests that it had when it was sound.
                known = videos.get(name) or entries.get(name) or Entry(split=one.split)
                digests = {"digest": known.digest, "stream_digest": known.stream_digest}
                current[name] = Entry(split=one.split, group=groups.get(name), **digests)
    return updated(entries, current)
