"""Grounding and indexing against stock OWL-ViT in fp32 on every 5 fps frame, with models loaded."""

import platform
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
import torch
import typer
from transformers import OwlViTForObjectDetection, OwlViTProcessor

from benchmarks.measure import seconds, show
from stvgbert.index.indexer import index_video
from stvgbert.nn.device import allows_int8, pick_device, pick_precision
from stvgbert.nn.hub import model_folder
from stvgbert.systems.zero_shot.grounder import load
from stvgbert.video.decode import read_frames
from stvgbert.video.probe import Video, probe
from stvgbert.video.sampling import sample_frames

STOCK_FPS = 5
KEYFRAME_SECONDS, MOVING_SECONDS, STILL_LAPS = 2, 6, 9
SENSOR_NOISE = 3
"""Its standard deviation, in grey levels."""


class Stock:
    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        self.processor = OwlViTProcessor.from_pretrained(folder)
        self.model = OwlViTForObjectDetection.from_pretrained(folder).to(pick_device())

    @torch.inference_mode()
    def boxes(self, video: Video, sentence: str, count: int) -> list[list[float]]:
        best = []
        for _, picture in read_frames(video, sample_frames(video.times, STOCK_FPS)[:count]):
            inputs = self.processor(
                text=[[sentence]], images=picture, truncation=True, return_tensors="pt"
            )
            outputs = self.model(**inputs.to(self.model.device))
            best.append(outputs.pred_boxes[0, outputs.logits[0, :, 0].argmax()].tolist())
        return best

    def whole_seconds(self, video: Video, sentence: str, count: int) -> float:
        """Every frame costs the same, so the first `count` are timed and the time is scaled up."""
        total = len(sample_frames(video.times, STOCK_FPS))
        return seconds(partial(self.boxes, video, sentence, count)) * total / min(count, total)


def mostly_still(source: Video, path: Path, height: int) -> Video:
    """The start of `source`, then its last picture for nine times as long, with sensor noise."""
    rate, width = round(source.fps), round(height * source.width / source.height / 2) * 2
    lap = MOVING_SECONDS * rate
    if source.frame_count < lap:
        raise typer.BadParameter(f"The video must be at least {MOVING_SECONDS} seconds long.")
    pictures = (picture for _, picture in read_frames(source, range(lap), (height, width)))
    rng = np.random.default_rng(0)
    grain = rng.normal(0, SENSOR_NOISE, (2 * height, width, 3)).round().astype(np.int8)
    with av.open(str(path), "w") as container:
        x264 = f"keyint={KEYFRAME_SECONDS * rate}:scenecut=0"
        stream = container.add_stream("libx264", rate, {"preset": "veryfast", "x264-params": x264})
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        packets, picture = [], next(pictures)
        for top in rng.integers(height, size=2 * lap):
            noisy = np.asarray(cv2.add(picture, grain[top : top + height], dtype=cv2.CV_8U), "u1")
            packets += stream.encode(av.VideoFrame.from_ndarray(noisy, "rgb24"))
            picture = next(pictures, picture)
        packets += stream.encode()
        # Encoding is slow, so the still lap is encoded once and its packets are repeated.
        laps = [(packet, 0) for packet in packets[:lap]]
        laps += [(packet, n * lap) for n in range(STILL_LAPS) for packet in packets[lap:]]
        for packet, delay in laps:
            assert packet.pts is not None and packet.dts is not None
            copy = av.Packet(bytes(packet))
            copy.stream, copy.time_base = stream, packet.time_base
            copy.pts, copy.dts = packet.pts + delay, packet.dts + delay
            copy.is_keyframe = packet.is_keyframe
            container.mux(copy)
    return probe(path)


def machine() -> dict[str, object]:
    device, processor = pick_device(), platform.processor()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return {
        "processor": torch.cuda.get_device_name() if device.type == "cuda" else processor,
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "threads": torch.get_num_threads(),
        "precision": pick_precision(device) + (" and int8" if allows_int8(device) else ""),
    }


def compare(video: Path, sentence: str, stock_frames: int = 8) -> None:
    """VIDEO is a busy clip. The mostly still footage is made from it, at 720p and at 1080p."""
    ours, busy = load(None), probe(video)
    stock = Stock(ours.settings.detector)
    # A model's first call also lays out its weights and prepares its kernels.
    stock.boxes(busy, sentence, 1)
    with TemporaryDirectory() as scratch:
        stills = [mostly_still(busy, Path(scratch) / f"{h}.mp4", h) for h in (720, 1080)]
        ours.ground(opening(busy, Path(scratch) / "opening.mp4"), sentence)

        index = partial(index_video, models=ours.models, quiet=True)
        works: list[tuple[str, Video, Callable[[], object]]]
        works = [("ground", busy, partial(ours.ground, video, sentence))]
        works += [("index", busy, partial(index, busy))]
        works += [(f"index_still_{v.height}p", v, partial(index, v)) for v in stills]
        rows = {}
        for name, clip, work in works:
            baseline, taken = stock.whole_seconds(clip, sentence, stock_frames), seconds(work)
            rows[name] = {
                "video_seconds": round(float(clip.times[-1]), 1),
                "stock_seconds": round(baseline, 1),
                "seconds": round(taken, 1),
                "speed_up": round(baseline / taken, 1),
            }
    method = f"timed on {stock_frames} frames before each row, and scaled to all the 5 fps frames"
    show(machine() | {"stock": method} | rows)


def opening(source: Video, path: Path) -> Path:
    """The first few frames of `source`, on which to warm up."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", round(source.fps))
        stream.width, stream.height, stream.pix_fmt = source.width, source.height, "yuv444p"
        for _, picture in islice(read_frames(source), 3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    return path


if __name__ == "__main__":
    typer.run(compare)
