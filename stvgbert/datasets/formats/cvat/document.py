"""A CVAT export's XML, and the tasks that its `<meta>` describes."""

import codecs
import lzma
import re
import zlib
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element, ParseError
from zipfile import BadZipFile, ZipFile

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from stvgbert.datasets.formats.context import (
    ZIP_SIGNATURE,
    Context,
    Count,
    Entry,
    Index,
    check_size,
)
from stvgbert.datasets.formats.cvat.track import Track
from stvgbert.errors import StvgbertError

SUFFIXES = (".xml", ".zip")
MEMBER = "annotations.xml"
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


def read_document(path: Path, context: Context) -> tuple[Element, list[Track]]:
    """The root element, whose `<track>` elements are left empty, and those tracks."""
    with context.open(path) as file:
        head = file.peek()
        if not head.startswith(ZIP_SIGNATURE):
            # Editors leave blank lines before the XML declaration, where a parser allows none.
            file.read(len(head) - len(head.removeprefix(codecs.BOM_UTF8).lstrip()))
            return _parse(file, path)
        try:
            with ZipFile(file) as archive, _open_member(archive, path) as member:
                return _parse(member, path)
        except ZIP_ERRORS as error:
            raise StvgbertError(f"{path} cannot be unzipped ({error}). Export it again.") from None


def _open_member(archive: ZipFile, path: Path) -> IO[bytes]:
    """The one annotation file. No name in the archive is ever used as a path."""
    members = [m for m in archive.infolist() if m.filename.split("/")[-1] == MEMBER]
    if len(members) != 1:
        raise StvgbertError(f"{path} must hold one {MEMBER}. Export `CVAT for video 1.1`.")
    check_size(f"{MEMBER} in {path}", members[0].file_size, "Unzip it, and convert that file.")
    return archive.open(members[0])


def _parse(file: IO[bytes], path: Path) -> tuple[Element, list[Track]]:
    """Each box is discarded once it is read, since a tree of them takes 3 kB for each."""
    parents: list[Element] = []
    tracks: list[Track] = []
    try:
        for event, element in iterparse(file, ("start", "end")):
            if event == "end":
                parents.pop()
                if len(parents) == 2 and parents[1].tag == "track":
                    tracks[-1].add(element)
                    parents[1].remove(element)
                continue
            parents.append(element)
            if parents[0].tag != "annotations" or (len(parents), element.tag) == (2, "image"):
                raise StvgbertError(
                    f"{path} holds no video tracks. Export as `CVAT for video 1.1`."
                )
            if (len(parents), element.tag) == (2, "track"):
                tracks.append(Track(element, len(tracks), path))
    except DefusedXmlException:
        raise StvgbertError(f"{path} declares XML entities. Export it from CVAT again.") from None
    except (ParseError, LookupError, ValueError) as error:
        raise StvgbertError(f"{path} is not valid XML ({error}). Export it again.") from None
    return element, tracks  # The root is the last element to end.


def tracks_by_task(
    root: Element, tracks: list[Track], path: Path
) -> list[tuple[Task, list[Track]]]:
    if root.find("meta/project") is None:
        name = root.findtext("meta/task/name")
        return [(_task(root.find("meta"), name, path), tracks)]
    tasks: dict[str | None, tuple[Task, list[Track]]] = {}
    offsets: dict[str | None, int] = {}
    for element in root.findall("meta/project/tasks/task"):
        task, subset = _task(element, element.findtext("name"), path), element.findtext("subset")
        # CVAT numbers the frames of a subset's tasks as if they were one video.
        task.offset = offsets.get(subset, 0)
        offsets[subset] = task.offset + task.start_frame + (task.step or 1) * task.size
        tasks[element.findtext("id")] = task, []
    for track in tracks:
        if track.task_id not in tasks:
            raise StvgbertError(
                f"{track.where} belongs to none of the project's tasks. "
                "Export each task, into one folder."
            )
        tasks[track.task_id][1].append(track)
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
