"""STVGBert as a task for the training loop."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from stvgbert.datasets.dataset import by_video
from stvgbert.datasets.records import Record
from stvgbert.nn.device import pick_device
from stvgbert.systems.grounder import Query
from stvgbert.systems.one_stage.encoder import Encoder, ImageEncoder
from stvgbert.systems.one_stage.features import StoredFeatures, encode, stored_maps
from stvgbert.systems.one_stage.learning.clips import Clips, StoredVideos
from stvgbert.systems.one_stage.learning.labels import SampledLabel
from stvgbert.systems.one_stage.learning.loss import equation_1
from stvgbert.systems.one_stage.learning.starting import starting_model
from stvgbert.systems.one_stage.learning.views import View, make_views
from stvgbert.systems.one_stage.search import Search
from stvgbert.systems.one_stage.settings import StvgbertSettings
from stvgbert.training.task import Batch
from stvgbert.tube import Indices, Tube
from stvgbert.video.packed import PackedFrames
from stvgbert.video.settings import FrameSettings

STANDARDISING_FRAMES = 64
MAX_VIEW_BYTES = 2**30
"""Large frames and wide encoders get fewer views, so that those fit in memory."""
NETWORK_INPUTS = ("clips", "frame_mask", "edges", "ids", "word_mask", "box_frame_mask", "probes")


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
        backbone.requires_grad_(videos.features is None)
        if self.settings.freeze_unpaired_text:
            fusion.text.freeze(fusion.unpaired_layers)
        if isinstance(backbone, ImageEncoder):
            backbone.activation_checkpointing = self.settings.activation_checkpointing
        else:
            # These are resized to the frame, and CUDA has no deterministic gradient for that.
            backbone.tower.embeddings.position_embedding.requires_grad_(False)
        fusion.activation_checkpointing = self.settings.activation_checkpointing
        self.tokenizer.report_long([record.sentence for record in records])
        labels = [
            SampledLabel.of(record, videos.facts[record.video], videos.open(record.video).frames)
            for record in records
        ]
        if self.network.focus and (lengths := [len(x.true) for x in labels if x.record.span]):
            self.network.focus.calibrate(lengths)
        config, views = self.network.config, self._views(labels)
        self.examples = Clips(labels, videos, self.tokenizer, config, self.settings, views)
        if self.settings.standardise_features and not self.settings.init_from:
            self._standardise()

    def _views(self, labels: Sequence[SampledLabel]) -> list[list[View]]:
        @cache
        def fast_encoder() -> Encoder:
            return deepcopy(self.network.backbone).for_inference(pick_device())

        budget = 0
        if self.settings.augment and self.videos.features is not None:
            one_map = self.videos.open(labels[0].record.video).read(labels[0].samples[:1])
            budget = min(self.settings.augmented_frames, MAX_VIEW_BYTES // one_map.nbytes)
        return make_views(
            labels,
            read=lambda video, samples: self.videos.pictures(video).read(samples),
            encode=lambda pictures: stored_maps(fast_encoder(), pictures),
            clip_frames=self.network.config.model.clip_frames,
            budget=budget,
            seed=self.settings.seed,
        )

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
            if self.videos.features is None:
                yield encode(self.network.backbone, inputs)
            else:
                yield torch.from_numpy(inputs).float()

    def save(self, folder: Path) -> None:
        self.network.save(folder)
        self.tokenizer.save(folder)
