"""A saved STVGBert, answering sentences about raw videos."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from stvgbert.nn.device import pick_device, pick_dtype
from stvgbert.nn.tokens import SentenceTokenizer
from stvgbert.systems.grounder import Grounder, Query
from stvgbert.systems.one_stage.features import encode
from stvgbert.systems.one_stage.network import Stvgbert
from stvgbert.systems.one_stage.remembered import RememberedMaps
from stvgbert.systems.one_stage.search import Search
from stvgbert.tube import Indices, Tube
from stvgbert.video.decode import read_frames
from stvgbert.video.probe import Video
from stvgbert.video.sampling import sample_frames

FRAMES_PER_CHUNK = 40


class StvgbertGrounder(Grounder):
    def __init__(self, network: Stvgbert, tokenizer: SentenceTokenizer) -> None:
        device = pick_device()
        network.backbone.for_inference(device)
        self.network = network.to(device, pick_dtype(device)).eval()
        self.tokenizer = tokenizer
        self.trim = True
        """Off, a tube covers its whole segment: the temporal branch is ignored."""
        self._last: RememberedMaps | None = None

    @torch.inference_mode()
    def candidates(self, video: Video, queries: Sequence[Query], top: int) -> list[list[Tube]]:
        """STVGBert gives one tube, whatever `top` allows."""
        self.tokenizer.report_long([query.sentence for query in queries])
        frames = sample_frames(video.times, self.network.config.frames.fps)
        search = Search(self.network, self.tokenizer, queries, frames, video.frame_count)
        features = self._features(video, frames[search.needed])
        return [[tube] for tube in search.run(features, video.width, video.height, self.trim)]

    def _features(self, video: Video, frames: Indices) -> Iterator[Tensor]:
        last = self._last
        if last and last.video is video and last.rows.keys() >= set(frames.tolist()):
            yield from map(last.read, frames.tolist())
            return
        self._last = last = RememberedMaps(video)
        decoded = read_frames(video, frames, self.network.config.frames.size)
        while chunk := dict(islice(decoded, FRAMES_PER_CHUNK)):
            maps = encode(self.network.backbone, np.stack(list(chunk.values())))
            last.add(chunk, maps)
            yield maps


def load(folder: Path) -> StvgbertGrounder:
    network = Stvgbert.load(folder, pick_dtype(pick_device()))
    tokenizer = SentenceTokenizer.load(folder, network.config.model.max_tokens)
    return StvgbertGrounder(network, tokenizer)
