"""The parts of a Label Studio task that we use."""

from typing import Any

from pydantic import Field

from stvgbert.datasets.formats.context import Coordinate, Count, Entry, Rate

LOCAL_FILES = "/data/local-files/?d="
SIDES = ("x", "y", "width", "height")


class Keyframe(Entry):
    frame: Count
    enabled: bool = True
    time: float | None = Field(default=None, ge=0, le=1e8)
    x: Coordinate
    y: Coordinate
    width: Coordinate
    height: Coordinate
    rotation: Coordinate = 0


class Track(Entry):
    sequence: list[Keyframe]
    frames_count: Count | None = Field(default=None, alias="framesCount")
    duration: float | None = Field(default=None, ge=0, le=1e8)


class Region(Entry):
    value: Track
    original_width: Count | None = None
    original_height: Count | None = None


class Attempt(Entry):
    """An annotation or a prediction."""

    result: list[dict[str, Any]]
    was_cancelled: bool = False
    updated_at: str | None = None


class Data(Entry, extra="allow"):
    video: str = ""
    sentence: str | None = None
    fps: Rate | None = None
    renumbered: bool = False
    """Set by our export unless each frame's number is simply the video's own plus 1."""
    record: Any = Field(default_factory=dict)


class Task(Entry):
    data: Data = Field(default_factory=Data)
    annotations: list[Attempt] = Field(default_factory=list)
    predictions: list[Attempt | int] = Field(default_factory=list)
    """Exports may give only their ids."""
