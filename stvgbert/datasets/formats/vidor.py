"""VidOR's box files, one per video, which hold the tubes of VidSTG's sentences."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import Any, Self

import numpy as np

from stvgbert.datasets.formats.context import malformed
from stvgbert.tube import Boxes, Span, Tube

SIDES = ("xmin", "ymin", "xmax", "ymax")


@dataclass(frozen=True)
class BoxFile:
    video_path: str
    tracks: dict[int, Boxes]
    """By `tid`: (frames, 4), NaN where the object is out of view."""

    @classmethod
    def parse(cls, content: Any, tids: Collection[int], where: object) -> Self:
        """Keep only the objects `tids`. There are too many boxes to check with a model each."""
        frames: dict[int, list[int]] = {tid: [] for tid in tids}
        boxes: dict[int, list[Any]] = {tid: [] for tid in tids}
        try:
            trajectories = content["trajectories"]
            for frame, objects in enumerate(trajectories):
                for seen in objects:
                    if (tid := seen["tid"]) in frames:
                        frames[tid].append(frame)
                        boxes[tid].append(seen["bbox"])
            tracks = {tid: np.full((len(trajectories), 4), np.nan) for tid in tids}
            for tid, track in tracks.items():
                sides = chain.from_iterable(map(itemgetter(*SIDES), boxes[tid]))
                track[frames[tid]] = np.fromiter(sides, float).reshape(-1, 4)
        except (KeyError, TypeError, ValueError):
            fault = f"`trajectories` must list each frame's `tid` and `bbox` ({', '.join(SIDES)})"
            raise malformed(where, fault) from None
        return cls(str(content.get("video_path") or ""), tracks)

    def boxes(self, tid: int, span: Span) -> Boxes | None:
        """None unless the object has a box on every frame of `span`."""
        boxes = self.tracks[tid][slice(*span)]
        whole = len(boxes) == span[1] - span[0] and np.isfinite(boxes).all()
        return boxes.copy() if whole else None


def trajectories_of(tubes: dict[int, Tube], frame_count: int) -> list[list[dict[str, Any]]]:
    """The `trajectories` of a box file that holds `tubes` by `tid`."""
    length = max([frame_count, *(tube.end_frame for tube in tubes.values())])
    frames: list[list[dict[str, Any]]] = [[] for _ in range(length)]
    for tid, tube in tubes.items():
        for frame, box in enumerate(tube.boxes.tolist(), tube.start_frame):
            frames[frame].append({"tid": tid, "bbox": dict(zip(SIDES, box, strict=True))})
    return frames
