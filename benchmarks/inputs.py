"""Generated footage, encoded as cameras and editors do: x264's defaults, with B-frames."""

from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np

from stvgbert.datasets.demo.settings import HEIGHT, WIDTH
from stvgbert.datasets.demo.story import invent_story
from stvgbert.tube import Boxes

FPS = 25
SENTENCES = ["The man in the red shirt waves.", "The woman in a blue skirt bends over."]


def footage(path: Path, seconds: int, height: int = 720, seed: int = 0) -> Path:
    """Drawn people before a textured wall, with a slow pan so that every pixel changes."""
    rng, width = np.random.default_rng(seed), height * 16 // 9
    story = invent_story(rng)
    layers = (rng.normal(0, 22, (rows, 2 * rows, 3)) for rows in (6, 40, height // 4))
    wall = sum((cv2.resize(layer, (2 * width, height)) for layer in layers), np.float64(128))
    wall = np.clip(wall, 0, 255).astype(np.uint8)
    figures = []
    for person in story.people:
        look = replace(person.look, height=person.look.height * height / HEIGHT)
        scaled = replace(person, look=look, feet=person.feet * (width / WIDTH, height / HEIGHT))
        figures.append(scaled.figures(np.arange(len(person.feet)) / FPS))
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "fast"})
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        for frame in range(seconds * FPS):
            canvas = np.roll(wall, frame, axis=1)[:, :width].copy()
            for of_person in figures:
                of_person[frame % len(of_person)].draw(canvas, frame % len(of_person))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(canvas, "rgb24")))
        container.mux(stream.encode())
    return path


def repeated(source: Path, path: Path, times: int, title: str = "") -> Path:
    """`source` played several times over, without encoding again. A title makes it distinct."""
    with av.open(str(path), "w") as out, av.open(str(source)) as original:
        out.metadata["title"] = title
        stream = original.streams.video[0]
        copy, length = out.add_stream_from_template(stream), stream.duration or 0
        for lap in range(times):
            original.seek(0)
            for packet in original.demux(stream):
                if packet.pts is not None and packet.dts is not None:
                    packet.pts, packet.dts = packet.pts + lap * length, packet.dts + lap * length
                    packet.stream = copy
                    out.mux(packet)
    return path


def shaky_boxes(rng: np.random.Generator, frames: int) -> Boxes:
    """Boxes that shake as a detector's do, so that nearly every one has to be a keyframe."""
    return (np.array([60, 30, 160, 130]) + rng.uniform(-20, 20, (frames, 4))).round(2)
