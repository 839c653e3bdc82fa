"""A CVAT export's XML, and the tasks that its `<meta>` describes."""

import io
import lzma
import re
import zlib
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError
from zipfile import BadZipFile, ZipFile

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from stvgbert.datasets.formats.context import (
    ZIP_SIGNATURE,
    Context,
    Count,
    Entry,
    Index,
    check_size,
)
from stvgbert.errors import StvgbertError

SUFFIXES = (".xml", ".zip")
MEMBER = "annotations.xml"
SIDES = ("xtl", "ytl", "xbr", "ybr")
PLACEHOLDER = [2.25, 2.25, 42.75, 42.75]
"""Stands in for a sentence with no box, since CVAT discards a track that is never visible.

Nobody draws exactly this box, and CVAT's two decimals keep it, so we know it when it comes back.
"""
ZIP_ERRORS = (BadZipFile, EOFError, OSError, RuntimeError, ValueError, lzma.LZMAError, zlib.error)


class Task(Entry):
    """One video. A task or job export has one task, and a project export has several."""

    video: str | None = None
    width: Count | None = None
    height: Count | None = None
    size: Index = 0
    start_frame: Index = 0
    step: Count | None = None
    """Only every `step`th frame was labelled. None if the file does not say."""
    offset: int = 0
    """What a project export adds to this task's frame numbers."""


def read_document(path: Path, context: Context) -> Element:
    content = context.read_bytes(path)
    try:
        zipped = content.startswith(ZIP_SIGNATURE)
        root = fromstring(_unzipped(content, path) if zipped else content.lstrip())
    except DefusedXmlException:
        raise StvgbertError(f"{path} declares XML entities. Export it from CVAT again.") from None
    except (ParseError, LookupError, ValueError) as error:
        raise StvgbertError(f"{path} is not valid XML ({error}). Export it again.") from None
    if root.tag != "annotations" or root.find("image") is not None:
        raise StvgbertError(f"{path} holds no video tracks. Export as `CVAT for video 1.1`.")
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


def tracks_by_task(root: Element, path: Path) -> list[tuple[Task, list[Element]]]:
    tracks = root.findall("track")
    for position, track in enumerate(tracks):
        track.attrib.setdefault("id", str(position))
    if root.find("meta/project") is None:
        name = root.findtext("meta/task/name")
        return [(_task(root.find("meta"), name, path), tracks)]
    tasks: dict[str | None, tuple[Task, list[Element]]] = {}
    offsets: dict[str | None, int] = {}
    for element in root.findall("meta/project/tasks/task"):
        task, subset = _task(element, element.findtext("name"), path), element.findtext("subset")
        # CVAT numbers the frames of a subset's tasks as if they were one video.
        task.offset = offsets.get(subset, 0)
        offsets[subset] = task.offset + task.start_frame + (task.step or 1) * task.size
        tasks[element.findtext("id")] = task, []
    for track in tracks:
        if track.get("task_id") not in tasks:
            raise StvgbertError(
                f"{path}, track {track.get('id')} belongs to none of the project's tasks. "
                "Export each task, into one folder."
            )
        tasks[track.get("task_id")][1].append(track)
    return list(tasks.values())


def _task(meta: Element | None, name: str | None, path: Path) -> Task:
    if meta is None:
        return Task()
    stated = {side: meta.findtext(f".//original_size/{side}") for side in ("width", "height")}
    stated |= {key: meta.findtext(key) for key in ("size", "start_frame")}
    stated["video"] = meta.findtext(".//source") or name
    if (frame_filter := meta.findtext(".//frame_filter")) is not None:
        step = re.search(r"step\s*=\s*(\d+)", frame_filter)
        stated["step"] = step[1] if step else "1"
    return Task.parse({key: text for key, text in stated.items() if text}, f"{path}, <meta>")
