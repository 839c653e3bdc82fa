"""VidSTG's annotations as records."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from pydantic import Field

from stvgbert.console import progress
from stvgbert.datasets.formats.context import (
    Context,
    Count,
    Entry,
    Index,
    Rate,
    bad_entry,
    content_id,
)
from stvgbert.datasets.formats.videos import FACTS, files_beneath
from stvgbert.datasets.formats.vidstg.vidor import read_box_file
from stvgbert.datasets.records import BadLine, Kind, Record, Split
from stvgbert.errors import StvgbertError
from stvgbert.limits import MAX_FRAME, MAX_SENTENCE_LENGTH
from stvgbert.tube import Span

FILE_NAME = re.compile(r"(train|val|test)_annotations\.json")
KINDS: dict[str, Kind] = {"captions": "declarative", "questions": "interrogative"}
VIDOR_FOLDERS = {"train": "training", "val": "training", "test": "validation"}


class Frames(Entry):
    begin_fid: Index
    end_fid: Index = Field(lt=MAX_FRAME)


class Sentence(Entry):
    description: str = Field(max_length=MAX_SENTENCE_LENGTH)
    target_id: Index
    id: str | None = None
    """Only in files that we wrote."""


class Relation(Entry):
    vid: str
    fps: Rate | None = None
    frame_count: Count | None = None
    width: Count | None = None
    height: Count | None = None
    used_segment: Frames
    temporal_gt: Frames
    captions: tuple[Sentence, ...] = ()
    questions: tuple[Sentence, ...] = ()


@dataclass(frozen=True)
class Unjoined:
    """A sentence that waits for its boxes."""

    number: int
    record: Record
    target: int
    span: Span


def read(source: Path, context: Context) -> Iterator[Record | BadLine]:
    """Records come video by video, so that each box file is parsed once and then let go."""
    beneath = list(files_beneath(source if source.is_dir() else source.parent))
    named = [path for path in beneath if FILE_NAME.fullmatch(path.name.lower())]
    files = named if source.is_dir() else [source]
    _check_files(source, files)
    waiting: dict[str, list[Unjoined]] = {}
    for path in files:
        for item in _sentences(path, context):
            if isinstance(item, BadLine):
                yield item
            else:
                waiting.setdefault(item.record.group or "", []).append(item)
    # Sorted so that VidOR's own folders win over any other file named after a video.
    beneath.sort(key=lambda path: path.parent.parent.name in VIDOR_FOLDERS.values())
    box_files = {path.stem: path for path in beneath if path.suffix == ".json"}
    for vid in progress(list(waiting), "Reading VidSTG", len(waiting)):
        sentences = waiting.pop(vid)
        try:
            yield from _joined(sentences, box_files.get(vid), context)
        except StvgbertError as error:
            yield from (bad_entry(s.number, error, **s.record.__dict__) for s in sentences)


def _check_files(source: Path, files: list[Path]) -> None:
    if not files:
        raise StvgbertError(
            f"{source} holds no train_annotations.json, val_annotations.json or "
            "test_annotations.json. Unpack VidSTG there."
        )
    first: dict[str, Path] = {}
    for path in files:
        if first.setdefault(path.name.lower(), path) != path:
            raise StvgbertError(
                f"{first[path.name.lower()]} and {path} hold the same split. Keep one."
            )


def _sentences(path: Path, context: Context) -> Iterator[Unjoined | BadLine]:
    named = FILE_NAME.fullmatch(path.name.lower())
    split = cast(Split, named[1]) if named else None
    entries = context.read_json(path)
    if not isinstance(entries, list):
        raise StvgbertError(f"{path} is not a list of VidSTG records. Check the format's name.")
    for number, entry in enumerate(entries, 1):
        vid = f" (vid {entry['vid']})" if isinstance(entry, dict) and "vid" in entry else ""
        try:
            relation = Relation.parse(entry, f"{path}, entry {number}{vid}")
        except StvgbertError as error:
            # One for each sentence, since scores count the sentences that were set aside.
            for index, known in enumerate(_readable_sentences(entry) or [{}], 1):
                name = f"{path.stem}-{number}-{index}"
                yield bad_entry(number, error, id=name, split=split, **known)
            continue
        video = f"{relation.vid}.mp4"
        span = relation.temporal_gt.begin_fid, relation.temporal_gt.end_fid
        # The segment's end is inclusive, unlike the span's.
        segment = relation.used_segment.begin_fid, relation.used_segment.end_fid + 1
        for key, kind in KINDS.items():
            for sentence in getattr(relation, key):
                text, target = sentence.description, sentence.target_id
                record = Record(
                    id=sentence.id or content_id(video, segment, span, kind, target, text),
                    video=video,
                    sentence=text,
                    start_frame=span[0],
                    end_frame=span[1],
                    split=split,
                    kind=kind,
                    segment=segment,
                    group=relation.vid,
                    source="vidstg",
                    **{fact: getattr(relation, fact) for fact in FACTS},
                )
                yield Unjoined(number, record, target, span)


def _readable_sentences(entry: Any) -> list[dict[str, Any]]:
    return [
        {"sentence": sentence.get("description"), "kind": kind}
        for key, kind in KINDS.items()
        if isinstance(entry, dict) and isinstance(entry.get(key), list)
        for sentence in entry[key]
        if isinstance(sentence, dict)
    ]


def _joined(sentences: list[Unjoined], path: Path | None, context: Context) -> list[Record]:
    if path is None:
        for sentence in sentences:
            context.note("Sentences kept as spans only, with no VidOR box file", sentence.record.id)
        return [sentence.record for sentence in sentences]
    box_file = read_box_file(path, context)
    tubes = box_file.tubes([(sentence.target, sentence.span) for sentence in sentences])
    video = sentences[0].record.video
    if not context.videos.find(video):
        video = box_file.video_path or video
    records = []
    for sentence, boxes in zip(sentences, tubes, strict=True):
        if boxes is None:
            context.note("Sentences kept as spans only, with boxes missing", sentence.record.id)
        records.append(sentence.record.replace(video=video, boxes=boxes))
    return records
