"""Records as CVAT tracks."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import orjson

from stvgbert.datasets.dataset import by_video
from stvgbert.datasets.formats.context import Context, malformed
from stvgbert.datasets.formats.cvat.document import MEMBER, PLACEHOLDER, SUFFIXES
from stvgbert.datasets.formats.exporting import file_name, new_folder, tube_of
from stvgbert.datasets.formats.keyframes import needed_keyframes
from stvgbert.datasets.formats.review import offer_field
from stvgbert.datasets.formats.tracks import ABSENT, LABEL, carried_fields
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic
from stvgbert.tube import Tube

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
PROLOGUE = "<?xml version='1.0' encoding='utf-8'?>\n<annotations>\n  <version>1.1</version>\n"
BOX = (
    '    <box frame="{}" outside="{}" occluded="0" keyframe="1" '
    'xtl="{}" ytl="{}" xbr="{}" ybr="{}">\n{}    </box>\n'
)
ATTRIBUTE = '      <attribute name="{}">{}</attribute>\n'


def write(records: Iterable[Record], out: Path, context: Context) -> None:
    """One file for one video, since a CVAT task holds one; otherwise a folder of such files."""
    videos = by_video(records)
    if out.suffix.lower() not in SUFFIXES:
        with new_folder(out) as folder:
            for video, on_video in videos.items():
                with (folder / f"{file_name(video)}.xml").open("wb") as file:
                    _write_xml(on_video, file, context)
        return
    if len(videos) > 1:
        raise StvgbertError(
            f"A CVAT file holds one video, but the records are on {len(videos)}. "
            "Give --out a folder."
        )
    [on_video] = videos.values()
    with atomic(out) as scratch:
        if out.suffix.lower() == ".xml":
            with scratch.open("wb") as file:
                _write_xml(on_video, file, context)
        else:
            with (
                ZipFile(scratch, "w", ZIP_DEFLATED) as archive,
                archive.open(MEMBER, "w", force_zip64=True) as member,
            ):
                _write_xml(on_video, member, context)


def _write_xml(records: list[Record], file: IO[bytes], context: Context) -> None:
    """Boxes are written one by one, since a tree of them takes 3 kB of memory for each."""
    facts, meta = context.videos.described(records[0]), Element("meta")
    size = {"width": facts.width, "height": facts.height}
    task = {"size": facts.frame_count, "mode": "interpolation", "original_size": size}
    _fill(meta, {"task": task, "source": facts.video})
    indent(meta, level=1)
    head = f"{PROLOGUE}  {tostring(meta, 'unicode')}\n"
    tracks = (_track(*numbered, facts.frame_count, context) for numbered in enumerate(records))
    for text in chain([head], chain.from_iterable(tracks), ["</annotations>"]):
        # A parser would turn a bare carriage return into a line feed.
        file.write(text.replace("\r", "&#13;").encode())


def _track(number: int, record: Record, frame_count: int | None, context: Context) -> Iterator[str]:
    tube = tube_of(record)
    drawn = tube or _placeholder(record)
    # CVAT's importer keeps only keyframes, and interpolates between them.
    keys = needed_keyframes(np.arange(len(drawn)), drawn.boxes)
    frames, boxes = drawn.start_frame + keys, drawn.boxes[keys]
    shown = Tube.interpolate(frames, boxes, tube.span) if tube else None
    attributes = _attributes(record, shown, context)
    yield f'  <track id="{number}" label="{LABEL}">\n'
    for frame, box in zip(frames.tolist(), boxes.tolist(), strict=True):
        yield BOX.format(frame, 0, *box, attributes)
    # CVAT refuses a frame past the video's end, even an outside one.
    if not frame_count or drawn.end_frame < frame_count:
        yield BOX.format(drawn.end_frame, 1, *boxes[-1].tolist(), attributes)
    yield "  </track>\n"


def _placeholder(record: Record) -> Tube:
    start = record.start_frame or max(record.segment[0] if record.segment else 0, 0)
    return Tube(start, start + 1, np.array([PLACEHOLDER]))


def _attributes(record: Record, shown: Tube | None, context: Context) -> str:
    """CVAT repeats these on every box, so the offer leaves its keyframes out."""
    carried = carried_fields(record, context) | offer_field(record, shown, with_keyframes=False)
    texts = {"sentence": record.sentence, "record": orjson.dumps(carried).decode()}
    texts[ABSENT] = "true" if record.absent else "false"
    if NOT_IN_XML.search("".join([record.video, *texts.values()])):
        raise malformed(f"Record {record.id!r}", "XML cannot hold a control character in it")
    return "".join(ATTRIBUTE.format(name, escape(text)) for name, text in texts.items())


def _fill(parent: Element, children: dict[str, Any]) -> None:
    for tag, value in children.items():
        if isinstance(value, dict):
            _fill(SubElement(parent, tag), value)
        elif value is not None:
            SubElement(parent, tag).text = str(value)
