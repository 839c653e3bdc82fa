"""One `<track>` of a CVAT file, in a form that takes little memory."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import starmap
from pathlib import Path
from struct import Struct
from typing import NamedTuple
from xml.etree.ElementTree import Element

from stvgbert.datasets.formats.context import Coordinate, Entry, Index, malformed


class StatedBox(Entry):
    frame: Index
    outside: bool = False
    xtl: Coordinate
    ytl: Coordinate
    xbr: Coordinate
    ybr: Coordinate
    rotation: Coordinate = 0


class Box(NamedTuple):
    """The values of a `StatedBox`."""

    frame: int
    outside: bool
    xtl: float
    ytl: float
    xbr: float
    ybr: float
    rotation: float


PACKED_BOX = Struct("i?5d")


class Track:
    def __init__(self, element: Element, position: int, path: Path) -> None:
        self.id = element.get("id", str(position))
        self.task_id, self.source = element.get("task_id"), element.get("source")
        self.where = f"{path}, track {self.id}"
        self.has_interpolated_boxes = False
        self._texts: dict[str, set[str]] = defaultdict(set)
        self._boxes = bytearray()

    def add(self, child: Element) -> None:
        """Keep what matters of one of the track's elements, which can then be discarded."""
        for attribute in child.iter("attribute"):
            self._texts[attribute.get("name", "").lower()].add(attribute.text or "")
        if child.tag == "box":
            box = StatedBox.parse(child.attrib, f"{self.where}, frame {child.get('frame')}")
            self._boxes += PACKED_BOX.pack(*vars(box).values())
            self.has_interpolated_boxes |= child.get("keyframe") == "0"

    def boxes(self) -> Iterator[Box]:
        """In the order of the file."""
        return starmap(Box, PACKED_BOX.iter_unpack(self._boxes))

    def attribute(self, name: str) -> str:
        """The one text that the track's boxes give for `name`, or an empty one."""
        first, *others = sorted(self._texts[name] - {""}) or [""]
        if others:
            fault = f"`{name}` is both {first!r} and {others[0]!r}; a track has one"
            raise malformed(self.where, fault)
        return first

    def checkbox(self, name: str) -> bool | None:
        return {"true": True, "false": False}.get(self.attribute(name).lower())
