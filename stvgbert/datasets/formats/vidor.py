"""VidOR's box files, one per video, which hold the tubes of VidSTG's sentences."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stvgbert.datasets.formats.context import Context, malformed
from stvgbert.tube import Boxes, Span, Tube

SIDES = ("xmin", "ymin", "xmax", "ymax")
OUT_OF_VIEW = (np.nan,) * 4


@dataclass(frozen=True)
class BoxFile:
    video_path: str
    tubes: list[Boxes | None]
    """For each object and span that was wanted; None unless every frame has a box."""


def read_box_file(path: Path, wanted: Sequence[tuple[int, Span]], context: Context) -> BoxFile:
    """The boxes of each wanted (`tid`, span). They are too many to check with a model each."""
    with _collector_paused():
        return _extract(context.read_json(path), wanted, path)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """JSON holds no cycles, and looking for them among its objects triples the time to parse."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _extract(content: Any, wanted: Sequence[tuple[int, Span]], path: Path) -> BoxFile:
    try:
        trajectories = content["trajectories"]
        needed = {tid: np.zeros(len(trajectories), bool) for tid, _ in wanted}
        for tid, span in wanted:
            needed[tid][slice(*span)] = True
        tracks = {tid: _track(trajectories, tid, mask) for tid, mask in needed.items()}
    except (KeyError, TypeError, ValueError):
        fault = f"`trajectories` must list each frame's `tid` and `bbox` ({', '.join(SIDES)})"
        raise malformed(path, fault) from None
    tubes = []
    for tid, (start, end) in wanted:
        boxes = tracks[tid][start:end]
        whole = len(boxes) == end - start and np.isfinite(boxes).all()
        tubes.append(boxes.copy() if whole else None)
    return BoxFile(str(content.get("video_path") or ""), tubes)


def _track(trajectories: Any, tid: int, needed: NDArray[np.bool_]) -> Boxes:
    """(frames, 4), NaN where the object is out of view or the frame is not needed."""
    sides: list[float] = []
    sides_of = itemgetter(*SIDES)
    for frame in np.flatnonzero(needed).tolist():
        for seen in trajectories[frame]:
            if seen["tid"] == tid:
                sides += sides_of(seen["bbox"])
                break
        else:
            sides += OUT_OF_VIEW
    track = np.full((len(needed), 4), np.nan)
    track[needed] = np.fromiter(sides, float, len(sides)).reshape(-1, 4)
    return track


def trajectories_of(tubes: dict[int, Tube], frame_count: int) -> list[list[dict[str, Any]]]:
    """The `trajectories` of a box file that holds `tubes` by `tid`."""
    length = max([frame_count, *(tube.end_frame for tube in tubes.values())])
    frames: list[list[dict[str, Any]]] = [[] for _ in range(length)]
    for tid, tube in tubes.items():
        for frame, box in enumerate(tube.boxes.tolist(), tube.start_frame):
            frames[frame].append({"tid": tid, "bbox": dict(zip(SIDES, box, strict=True))})
    return frames
