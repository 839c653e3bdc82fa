"""CVAT for video 1.1, as XML or as the zip that CVAT exports."""

import io
import lzma
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
import orjson
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from stvgbert.datasets.dataset import by_video
from stvgbert.datasets.formats.context import (
    Context,
    Coordinate,
    Entry,
    Index,
    check_size,
    malformed,
)
from stvgbert.datasets.formats.exporting import file_name, new_folder, tube_of
from stvgbert.datasets.formats.tracks import (
    LABEL,
    luggage,
    of_their_video,
    records_of,
    stretch,
    unpack,
    upright,
)
from stvgbert.datasets.formats.videos import files_beneath
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic
from stvgbert.tube import Tube

SUFFIXES = (".xml", ".zip")
MEMBER = "annotations.xml"
SIDES = ("xtl", "ytl", "xbr", "ybr")
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
ZIP_ERRORS = (BadZipFile, EOFError, OSError, RuntimeError, ValueError, lzma.LZMAError, zlib.error)
# Shown nowhere, until the user brings it into view and moves it.
PLACEHOLDER = [0.0, 0.0, 50.0, 50.0]


class Box(Entry):
    frame: Index
    outside: bool = False
    xtl: Coordinate
    ytl: Coordinate
    xbr: Coordinate
    ybr: Coordinate
    rotation: Coordinate = 0


def read(source: Path, context: Context) -> Iterator[Record]:
    files = [source]
    if source.is_dir():
        files = [path for path in files_beneath(source) if path.suffix.lower() in SUFFIXES]
    for path in files:
        yield from _records(_document(path, context), path, context)


def _records(root: Element, path: Path, context: Context) -> Iterator[Record]:
    stated = {side: root.findtext(f"meta//original_size/{side}") for side in ("width", "height")}
    stated["video"] = root.findtext("meta//source") or root.findtext("meta/task/name") or path.stem
    tracks = root.findall("track")
    names = [track.get("id", str(position)) for position, track in enumerate(tracks)]
    places = [f"{path}, track {name}" for name in names]
    luggages = list(map(_luggage, tracks, places))
    for_added = of_their_video(luggages)
    for track, name, where, carried in zip(tracks, names, places, luggages, strict=True):
        if boxes := track.findall("box"):
            sentence = _attribute(track, "sentence", where)
            carried = for_added if carried == {} else carried
            record = unpack(carried, name, where, sentence=sentence, **stated)
            yield from records_of(record, _stretches(boxes, where), context)
        else:
            context.note("Tracks left out, since they are not boxes", f"{path.name} {name}")


def _document(path: Path, context: Context) -> Element:
    content = context.read_bytes(path)
    try:
        root = fromstring(
            _unzipped(content, path) if content.startswith(b"PK") else content.lstrip()
        )
    except DefusedXmlException:
        raise StvgbertError(f"{path} declares XML entities. Export it from CVAT again.") from None
    except (ParseError, LookupError, ValueError) as error:
        raise StvgbertError(f"{path} is not valid XML ({error}). Export it again.") from None
    if root.tag != "annotations" or root.find("image") is not None:
        raise StvgbertError(f"{path} holds no video tracks. Export as `CVAT for video 1.1`.")
    if root.find("meta/project") is not None:
        raise StvgbertError(f"{path} is a whole project. Export each task, into one folder.")
    return root


def _unzipped(content: bytes, path: Path) -> bytes:
    """The one annotation file, read in memory: no name in the archive is ever used as a path."""
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            members = [m for m in archive.infolist() if m.filename.split("/")[-1] == MEMBER]
            if len(members) != 1:
                raise StvgbertError(f"{path} must hold one {MEMBER}. Export `CVAT for video 1.1`.")
            check_size(f"{MEMBER} in {path}", members[0].file_size)
            with archive.open(members[0]) as file:
                return file.read(members[0].file_size)
    except ZIP_ERRORS as error:
        raise StvgbertError(f"{path} cannot be unzipped ({error}). Export it again.") from None


def _attribute(track: Element, name: str, where: str) -> str:
    values = {a.text for a in track.iter("attribute") if a.get("name", "").lower() == name}
    first, *others = sorted(value for value in values if value) or [""]
    if others:
        raise malformed(where, f"`{name}` is both {first!r} and {others[0]!r}; a track has one")
    return first


def _luggage(track: Element, where: str) -> Any:
    try:
        return orjson.loads(_attribute(track, "record", where) or "{}")
    except orjson.JSONDecodeError:
        return None


def _stretches(elements: list[Element], where: str) -> list[Tube]:
    keys = [Box.parse(e.attrib, f"{where}, frame {e.get('frame')}") for e in elements]
    keys.sort(key=lambda key: key.frame)
    frames = [key.frame for key in keys]
    for frame, following in pairwise(frames):
        if frame == following:
            raise malformed(where, f"frame {frame} has two boxes")
    boxes = np.array([[getattr(key, side) for side in SIDES] for key in keys])
    boxes = upright(boxes, [key.rotation for key in keys], (boxes[:, :2] + boxes[:, 2:]) / 2)
    ends = [*frames[1:], frames[-1] + 1]
    tubes = []
    for outside, run in groupby(range(len(keys)), key=lambda index: keys[index].outside):
        if not outside:
            indices = list(run)
            # The box moves on towards the outside one, which is itself not visible.
            near = slice(indices[0], indices[-1] + 2)
            span = frames[indices[0]], ends[indices[-1]]
            tubes.append(stretch(frames[near], boxes[near], span, where))
    return tubes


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
        texts["record"] = orjson.dumps(luggage(record, context)).decode()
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


def _fill(parent: Element, children: dict[str, Any]) -> None:
    for tag, value in children.items():
        if isinstance(value, dict):
            _fill(SubElement(parent, tag), value)
        elif value is not None:
            SubElement(parent, tag).text = str(value)


def _keyframes(record: Record, frame_count: int | None) -> Iterator[tuple[int, list[float], bool]]:
    """(frame, box, outside) for every frame, since CVAT's importer keeps only keyframes."""
    tube = tube_of(record)
    if tube is None:
        yield record.start_frame or 0, PLACEHOLDER, True
        return
    boxes = tube.boxes.tolist()
    yield from ((frame, box, False) for frame, box in enumerate(boxes, tube.start_frame))
    # CVAT refuses a frame past the video's end, even an outside one.
    if not frame_count or tube.end_frame < frame_count:
        yield tube.end_frame, boxes[-1], True
