"""VidOR's box files, one per video, which hold the tubes of VidSTG's sentences.

They come to gigabytes, so msgspec reads them: it skips unused keys and builds no dictionaries.
"""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import orjson

from stvgbert.datasets.formats.context import Context
from stvgbert.errors import StvgbertError
from stvgbert.tube import Boxes, Span, Tube

OUT_OF_VIEW = (np.nan,) * 4


class Box(msgspec.Struct, gc=False):
    xmin: float
    ymin: float
    xmax: float
    ymax: float


class Sighting(msgspec.Struct, gc=False):
    tid: int
    bbox: Box


class BoxFile(msgspec.Struct):
    trajectories: list[tuple[Sighting, ...]]
    """The objects in view on each frame."""
    video_path: str = ""

    def tubes(self, wanted: Sequence[tuple[int, Span]]) -> list[Boxes | None]:
        """The boxes of each (`tid`, span); None unless the object has one on every frame."""
        needed = {tid: np.zeros(len(self.trajectories), bool) for tid, _ in wanted}
        for tid, span in wanted:
            needed[tid][slice(*span)] = True
        tracks = {tid: self._track(tid, np.flatnonzero(m).tolist()) for tid, m in needed.items()}
        tubes = []
        for tid, (start, end) in wanted:
            boxes = tracks[tid][start:end]
            whole = len(boxes) == end - start and np.isfinite(boxes).all()
            tubes.append(boxes.copy() if whole else None)
        return tubes

    def _track(self, tid: int, frames: list[int]) -> Boxes:
        """(all frames, 4), NaN where the object is out of view and outside `frames`."""
        sides: list[float] = []
        for frame in frames:
            for seen in self.trajectories[frame]:
                if seen.tid == tid:
                    sides += msgspec.structs.astuple(seen.bbox)
                    break
            else:
                sides += OUT_OF_VIEW
        track = np.full((len(self.trajectories), 4), np.nan)
        track[frames] = np.fromiter(sides, float, len(sides)).reshape(-1, 4)
        return track


def read_box_file(path: Path, context: Context) -> BoxFile:
    try:
        return msgspec.json.decode(context.read_bytes(path), type=BoxFile, strict=False)
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as error:
        raise StvgbertError(
            f"{path} is not a VidOR box file ({error}). Download it again."
        ) from None


def trajectories_of(tubes: dict[int, Tube], frame_count: int) -> orjson.Fragment:
    """The `trajectories` of a box file that holds `tubes` by `tid`."""
    length = max([frame_count, *(tube.end_frame for tube in tubes.values())])
    frames = [bytearray() for _ in range(length)]
    for tid, tube in tubes.items():
        for frame, box in enumerate(tube.boxes.tolist(), tube.start_frame):
            frames[frame] += b"," + msgspec.json.encode(Sighting(tid, Box(*box)))
    # Each box becomes text at once, which takes a fraction of the memory of its objects.
    return orjson.Fragment(b"[[%b]]" % b"],[".join(sightings[1:] for sightings in frames))
