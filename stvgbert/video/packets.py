"""What a video's packets show before they are decoded: an index, damage and a restarted clock."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from stvgbert.tube import Indices
from stvgbert.video.container import readable_packets

# In these, one packet is one frame and carries the time at which that frame is shown.
INDEXED_CODECS = {"h264", "hevc"}
INDEXED_CONTAINERS = {"mov", "matroska"}
CLOCK_MAY_RESTART = 0x200
"""AVFMT_TS_DISCONT, the flag by which FFmpeg marks a streaming format."""
MAX_STEP_BACK_SECONDS, MAX_GAP_SECONDS = 0.1, 10
"""A larger step between two packets is a new clock. These are the `ffmpeg` command's limits."""


@dataclass(frozen=True)
class PacketSurvey:
    pts: Indices | None
    """The frames' timestamps in showing order, or None if only decoding can tell."""
    order_in_doubt: bool
    """Whether the timestamps may be in decoding order instead, as in a wrapped raw stream."""
    faults: list[str]


class _Header(NamedTuple):
    dts: int | None
    duration: int
    is_keyframe: bool
    is_corrupt: bool


def survey_packets(container: InputContainer, stream: VideoStream) -> PacketSurvey:
    family, codec = container.format.name.split(",")[0], stream.codec_context
    indexed = family in INDEXED_CONTAINERS and codec.name in INDEXED_CODECS
    indexed &= codec.field_order <= 1  # In interlaced video, a packet may be half a frame.
    faults: list[str] = []
    headers, shown = [], []
    for packet in readable_packets(container, stream, faults):
        duration = packet.duration or 0
        headers.append(_Header(packet.dts, duration, packet.is_keyframe, packet.is_corrupt))
        # A sound packet opens with the length of its first unit. Overwritten ones rarely do.
        indexed = indexed and 0 < int.from_bytes(memoryview(packet)[:4]) < packet.size
        if not packet.is_discard:
            shown.append(packet.pts)
    if family == "mov" and len(headers) < len(stream.index_entries):
        faults.append(f"it is cut short after {len(headers)} of {len(stream.index_entries)} frames")
    flagged = (at for at, header in enumerate(headers) if header.is_corrupt)
    if not all(family == "mpegts" and _is_join(headers[at : at + 3], stream) for at in flagged):
        faults.append("part of its data is missing")
    if not indexed or not shown or None in shown or not headers[0].is_keyframe:
        return PacketSurvey(None, False, faults)
    pts = np.unique(np.array(shown, dtype=np.int64))
    # Frames shown before the first one stored may refer to pictures that the file lacks.
    usable = len(pts) == len(shown) and pts[0] == shown[0]
    order_in_doubt = codec.reorder_depth > 0 and pts.tolist() == shown
    return PacketSurvey(pts if usable else None, order_in_doubt, faults)


def _is_join(headers: Sequence[_Header], stream: VideoStream) -> bool:
    """Whether the first of three MPEG-TS packets is flagged only because a new part follows.

    FFmpeg flags any break in the transport stream's counter, two packets early. A new part opens
    with a keyframe, and either starts its own clock or carries on with no frame left out.
    """
    carries_on = len(headers) == 3 and headers[2].is_keyframe
    for before, after in pairwise(headers):
        if before.dts is None or after.dts is None:
            return False
        step = after.dts - before.dts
        if _is_new_clock(step, before.duration, stream):
            return after.is_keyframe
        carries_on &= step < 1.5 * before.duration
    return carries_on


def on_one_clock(packets: Iterable[av.Packet], stream: VideoStream) -> Iterator[av.Packet]:
    """Shift timestamps so that each part with a clock of its own starts where the last one ended.

    Only streaming formats, such as MPEG-TS, may change clocks. In others a long gap is a pause.
    """
    may_restart = stream.container.format.flags & CLOCK_MAY_RESTART
    offset = end = 0
    previous_dts: int | None = None
    for packet in packets:
        if may_restart and packet.pts is not None and packet.dts is not None:
            duration = packet.duration or 0
            if previous_dts is not None and _is_new_clock(
                packet.dts - previous_dts, duration, stream
            ):
                offset = end - packet.pts
            previous_dts, end = packet.dts, max(end, packet.pts + offset + duration)
        if offset and packet.pts is not None:
            packet.pts += offset
        yield packet


def _is_new_clock(step: int, duration: int, stream: VideoStream) -> bool:
    """`step` is the time from one packet to the next, and `duration` what it should be."""
    tick = float(stream.time_base or 0)
    return step * tick < -MAX_STEP_BACK_SECONDS or (step - duration) * tick > MAX_GAP_SECONDS
