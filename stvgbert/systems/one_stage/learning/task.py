"""STVGBert as a task for the training loop."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from stvgbert.datasets.dataset import by_video
from stvgbert.datasets.records import Record
from stvgbert.systems.grounder import Query
from stvgbert.systems.one_stage.features import StoredFeatures, encode
from stvgbert.systems.one_stage.learning.clips import Clips, StoredVideos
from stvgbert.systems.one_stage.learning.loss import equation_1
from stvgbert.systems.one_stage.learning.starting import starting_model
from stvgbert.systems.one_stage.search import Search
from stvgbert.systems.one_stage.settings import StvgbertSettings
from stvgbert.training.task import Batch
from stvgbert.tube import Indices, Tube
from stvgbert.video.packed import PackedFrames
from stvgbert.video.settings import FrameSettings

STANDARDISING_FRAMES = 64
NETWORK_INPUTS = ("clips", "frame_mask", "edges", "ids", "word_mask", "box_frame_mask", "cells")


class StvgbertTask:
    def __init__(
        self,
        settings: StvgbertSettings,
        frames: FrameSettings,
        videos: StoredVideos,
        records: Sequence[Record],
    ) -> None:
        self.settings, self.videos = settings.train, videos
        self.network, self.tokenizer = starting_model(settings, frames)
        backbone, fusion = self.network.backbone, self.network.fusion
        backbone.requires_grad_(videos.end_to_end)
        if self.settings.freeze_unpaired_text:
            fusion.text.freeze(fusion.unpaired_layers)
        backbone.activation_checkpointing = self.settings.activation_checkpointing
        fusion.activation_checkpointing = self.settings.activation_checkpointing
        self.tokenizer.report_long([record.sentence for record in records])
        records = [record for record in records if record.span]
        self.examples = Clips(records, videos, self.tokenizer, self.network.config, self.settings)
        if self.settings.standardise_features and not self.settings.init_from:
            self._standardise()

    @torch.no_grad()
    def _standardise(self) -> None:
        rng = np.random.default_rng(self.settings.seed)
        chosen = rng.choice(len(self.examples), STANDARDISING_FRAMES)
        frames = [rng.choice(self.examples.draw(index, rng).frames) for index in chosen]
        parts = torch.from_numpy(np.stack(frames)).split(16)
        features = torch.cat([self.network.features(part).float() for part in parts])
        self.network.fusion.embedding.standardise(features)

    def pretrained_parameters(self) -> Iterable[nn.Parameter]:
        return [*self.network.backbone.parameters(), *self.network.fusion.text.parameters()]

    def losses(self, forward: Callable[..., Any], batch: Batch) -> dict[str, Tensor]:
        return equation_1(forward(*(batch[name] for name in NETWORK_INPUTS)), batch, self.settings)

    def predict(self, records: Sequence[Record], device: torch.device) -> list[Tube]:
        tubes: dict[str, Tube] = {}
        for video, asked in by_video(records).items():
            facts, stored = self.videos.facts[video], self.videos.open(video)
            queries = [Query(record.sentence, record.segment) for record in asked]
            search = Search(self.network, self.tokenizer, queries, stored.frames, facts.frame_count)
            found = search.run(self._features(stored, search.needed), facts.width, facts.height)
            tubes.update(zip((record.id for record in asked), found, strict=True))
        return [tubes[record.id] for record in records]

    def _features(
        self, stored: PackedFrames | StoredFeatures, samples: Indices
    ) -> Iterator[Tensor]:
        for chunk in np.array_split(samples, -(-len(samples) // 64)):
            inputs = stored.read(chunk)
            if self.videos.end_to_end:
                yield encode(self.network.backbone, inputs)
            else:
                yield torch.from_numpy(inputs).float()

    def save(self, folder: Path) -> None:
        self.network.save(folder)
        self.tokenizer.save(folder)
