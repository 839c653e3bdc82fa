"""A saved STVGBert, answering sentences about raw videos."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import torch
from torch import Tensor

from stvgbert.nn.device import one_thread_on_apple_gpu, pick_device, pick_dtype
from stvgbert.nn.int8 import use_int8_linears
from stvgbert.nn.tokens import SentenceTokenizer
from stvgbert.systems.grounder import Grounder, Query
from stvgbert.systems.last_video import LastVideo
from stvgbert.systems.one_stage.features import encode
from stvgbert.systems.one_stage.network import Stvgbert
from stvgbert.systems.one_stage.search import Search
from stvgbert.tube import Indices, Tube
from stvgbert.video.decode import read_frames
from stvgbert.video.probe import Video
from stvgbert.video.sampling import sample_frames

FRAMES_PER_CHUNK = 40


class FeatureFile:
    """Some frames' feature maps in a file, in the number format that they were computed in."""

    def __init__(self, file: IO[bytes], maps: Iterable[tuple[int, Tensor]]) -> None:
        self.file = file
        self.rows: dict[int, int] = {}
        """From a frame's number in the video to its row in the file."""
        for frame, feature_map in maps:
            self.rows[frame] = len(self.rows)
            self.shape, self.dtype = feature_map.shape, feature_map.dtype
            file.write(feature_map.contiguous().view(torch.uint8).numpy().data)

    def read(self, frame: int) -> Tensor:
        """(1, H, W, C)"""
        size = self.shape.numel() * self.dtype.itemsize
        self.file.seek(self.rows[frame] * size)
        row = bytearray(self.file.read(size))
        return torch.frombuffer(row, dtype=self.dtype).view(1, *self.shape)


class StvgbertGrounder(Grounder):
    def __init__(self, network: Stvgbert, tokenizer: SentenceTokenizer) -> None:
        device = pick_device()
        network.backbone.for_inference(device)
        self.network = network.to(device, pick_dtype(device)).eval()
        use_int8_linears(network.fusion.layers)
        self.tokenizer = tokenizer
        self.trim = True
        """Off, a tube covers its whole segment: the temporal branch is ignored."""
        self._last: LastVideo[FeatureFile] = LastVideo()

    @one_thread_on_apple_gpu()
    @torch.inference_mode()
    def candidates(self, video: Video, queries: Sequence[Query], top: int) -> list[list[Tube]]:
        """STVGBert gives one tube, whatever `top` allows."""
        self.tokenizer.report_long([query.sentence for query in queries])
        frames = sample_frames(video.times, self.network.config.frames.fps)
        search = Search(self.network, self.tokenizer, queries, frames, video.frame_count)
        needed = frames[search.needed]
        with self._last.analysis(
            video,
            analyse=lambda file: FeatureFile(file, self._encode(video, needed)),
            reusable=lambda kept: kept.rows.keys() >= set(needed.tolist()),
        ) as features:
            maps = map(features.read, needed.tolist())
            return [[tube] for tube in search.run(maps, video.width, video.height, self.trim)]

    def _encode(self, video: Video, frames: Indices) -> Iterator[tuple[int, Tensor]]:
        """Each frame's number with its feature map (H, W, C)."""
        decoded = read_frames(video, frames, self.network.config.frames.size)
        while chunk := dict(islice(decoded, FRAMES_PER_CHUNK)):
            maps = encode(self.network.backbone, np.stack(list(chunk.values())))
            yield from zip(chunk, maps.cpu(), strict=True)


def load(folder: Path) -> StvgbertGrounder:
    network = Stvgbert.load(folder, pick_dtype(pick_device()))
    tokenizer = SentenceTokenizer.load(folder, network.config.model.max_tokens)
    return StvgbertGrounder(network, tokenizer)
