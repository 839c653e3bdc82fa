"""Turning decoded frames into the 8-bit, standard-range RGB that the models were trained on."""

from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter
from numpy.typing import NDArray

from stvgbert.tube import Image
from stvgbert.video.container import VideoError

# Colour matrices, transfer functions and primaries go by their numbers in ITU-T H.273.
CONVERTIBLE_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}
SUBSTITUTE_MATRICES = {3: Colorspace.ITU601, 10: Colorspace.BT2020}
"""FFmpeg converts neither "reserved" nor constant-luminance BT.2020, so their nearest stand in."""
PQ, HLG = 16, 18
BT709_PRIMARIES = 1

BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
BT2020_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]])
REFERENCE_WHITE_NITS = 203
"""The brightness of white paper in HDR footage (ITU-R BT.2408). It becomes standard white."""
PQ_PEAK_NITS, HLG_PEAK_NITS = 10_000, 1000
HLG_SYSTEM_GAMMA, DISPLAY_GAMMA = 1.2, 2.4
KNEE = 0.75
"""Light up to this share of reference white is kept as it is. Brighter light is compressed."""


def require_convertible(path: Path, frame: av.VideoFrame) -> None:
    if frame.colorspace not in CONVERTIBLE_MATRICES and frame.colorspace not in SUBSTITUTE_MATRICES:
        raise VideoError(
            f"{path} uses a colour matrix that cannot be converted (number {frame.colorspace} in "
            "ITU-T H.273). Export it again with BT.709 colours."
        )


def to_rgb(frame: av.VideoFrame, width: int, height: int, scaler: VideoReformatter) -> Image:
    """(height, width, 3). Reusing `scaler` saves setting one up for each frame."""
    is_hdr = frame.color_trc in (PQ, HLG)
    picture = scaler.reformat(
        frame,
        width,
        height,
        "rgb48le" if is_hdr else "rgb24",
        src_colorspace=SUBSTITUTE_MATRICES.get(frame.colorspace),
        interpolation="AREA",
        threads=1,
    ).to_ndarray()
    if is_hdr:
        picture = _tone_map(picture, frame.color_trc, frame.color_primaries)
    return np.asarray(picture, np.uint8)


def _tone_map(signal: NDArray[np.generic], transfer: int, primaries: int) -> Image:
    """16-bit HDR to 8-bit BT.709. FFmpeg's own mapping takes seconds to set up for every read."""
    light = _linear_light(transfer).take(np.asarray(signal, np.uint16))
    if transfer == HLG:
        # HLG stores the scene's light, to which a display adds contrast (ITU-R BT.2100, table 5).
        luminance = cv2.transform(light, BT2020_LUMINANCE)[..., None]
        light *= luminance ** (HLG_SYSTEM_GAMMA - 1) * (HLG_PEAK_NITS / REFERENCE_WHITE_NITS)
    if primaries != BT709_PRIMARIES:
        light = np.maximum(cv2.transform(light, BT2020_TO_BT709), 0, dtype=np.float32)
    # All three channels are scaled alike, so that a bright colour keeps its hue.
    brightest = np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2]).clip(KNEE)
    excess = brightest - KNEE
    light *= ((KNEE + excess / (1 + excess / (1 - KNEE))) / brightest)[..., None]
    return np.asarray(cv2.convertScaleAbs(light ** (1 / DISPLAY_GAMMA), alpha=255), np.uint8)


@cache
def _linear_light(transfer: int) -> NDArray[np.float32]:
    """The light of each 16-bit code (ITU-R BT.2100, tables 4 and 5).

    1 is reference white for PQ, and the scene's peak for HLG.
    """
    signal = np.linspace(0, 1, 2**16)
    if transfer == HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, upper).astype(np.float32)
    root = signal ** (1 / 78.84375)
    light = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
    return (light * PQ_PEAK_NITS / REFERENCE_WHITE_NITS).astype(np.float32)
