"""Records as CVAT tracks."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import orjson

from stvgbert.datasets.dataset import by_video
from stvgbert.datasets.formats.context import Context, malformed
from stvgbert.datasets.formats.cvat.document import MEMBER, PLACEHOLDER, SIDES, SUFFIXES
from stvgbert.datasets.formats.exporting import file_name, new_folder, tube_of
from stvgbert.datasets.formats.keyframes import needed_keyframes
from stvgbert.datasets.formats.review import offer_field
from stvgbert.datasets.formats.tracks import ABSENT, LABEL, carried_fields
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic
from stvgbert.tube import Tube

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write(records: Iterable[Record], out: Path, context: Context) -> None:
    """One file for one video, since a CVAT task holds one; otherwise a folder of such files."""
    videos = by_video(records)
    if out.suffix.lower() not in SUFFIXES:
        with new_folder(out) as folder:
            for video, on_video in videos.items():
                (folder / f"{file_name(video)}.xml").write_bytes(_xml(on_video, context))
        return
    if len(videos) > 1:
        raise StvgbertError(
            f"A CVAT file holds one video, but the records are on {len(videos)}. "
            "Give --out a folder."
        )
    content = _xml(next(iter(videos.values())), context)
    with atomic(out) as scratch:
        if out.suffix.lower() == ".xml":
            scratch.write_bytes(content)
        else:
            with ZipFile(scratch, "w", ZIP_DEFLATED) as archive:
                archive.writestr(MEMBER, content)


def _xml(records: list[Record], context: Context) -> bytes:
    facts, root = context.videos.described(records[0]), Element("annotations")
    size = {"width": facts.width, "height": facts.height}
    task = {"size": facts.frame_count, "mode": "interpolation", "original_size": size}
    _fill(root, {"version": "1.1", "meta": {"task": task, "source": facts.video}})
    for number, record in enumerate(records):
        texts = {"sentence": record.sentence}
        texts["record"] = orjson.dumps(carried_fields(record, context) | _offer(record)).decode()
        texts[ABSENT] = "true" if record.absent else "false"
        if NOT_IN_XML.search("".join([record.video, *texts.values()])):
            raise malformed(f"Record {record.id!r}", "XML cannot hold a control character in it")
        track = SubElement(root, "track", id=str(number), label=LABEL)
        for frame, box, outside in _keyframes(record, facts.frame_count):
            flags = {"frame": frame, "outside": int(outside), "occluded": 0, "keyframe": 1}
            values = flags | dict(zip(SIDES, box, strict=True))
            element = SubElement(track, "box", {name: str(v) for name, v in values.items()})
            for name, text in texts.items():
                SubElement(element, "attribute", name=name).text = text
    indent(root)
    # A parser would turn a bare carriage return into a line feed.
    return tostring(root, "utf-8", xml_declaration=True).replace(b"\r", b"&#13;")


def _offer(record: Record) -> dict[str, Any]:
    """CVAT repeats each attribute on every box, so this leaves the keyframes out."""
    if shown := tube_of(record):
        keys = needed_keyframes(np.arange(len(shown)), shown.boxes)
        shown = Tube.interpolate(shown.start_frame + keys, shown.boxes[keys], shown.span)
    return offer_field(record, shown, with_keyframes=False)


def _fill(parent: Element, children: dict[str, Any]) -> None:
    for tag, value in children.items():
        if isinstance(value, dict):
            _fill(SubElement(parent, tag), value)
        elif value is not None:
            SubElement(parent, tag).text = str(value)


def _keyframes(record: Record, frame_count: int | None) -> Iterator[tuple[int, list[float], bool]]:
    """The frame, box and `outside` flag of each keyframe. CVAT's importer keeps no other boxes."""
    tube = tube_of(record)
    if tube is None:
        start = record.start_frame or max(record.segment[0] if record.segment else 0, 0)
        tube = Tube(start, start + 1, np.array([PLACEHOLDER]))
    for index in needed_keyframes(np.arange(len(tube)), tube.boxes).tolist():
        yield tube.start_frame + index, tube.boxes[index].tolist(), False
    # CVAT refuses a frame past the video's end, even an outside one.
    if not frame_count or tube.end_frame < frame_count:
        yield tube.end_frame, tube.boxes[-1].tolist(), True
