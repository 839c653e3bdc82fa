"""The image encoder of section 3.2: one feature vector for each 32 x 32 pixels."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from stvgbert.nn.backbone import Backbone
from stvgbert.nn.configs import BackboneConfig
from stvgbert.systems.one_stage.tower import TowerEncoder

STRIDE = 32


class ImageEncoder(Backbone):
    """Joins the outputs of some ResNet `stages`. The paper takes the fourth alone.

    A frozen fourth stage keeps little about colour and position; earlier stages keep more.
    The deepest stage is averaged over each cell, and the others over each quarter of a cell.
    """

    def __init__(self, config: BackboneConfig, stages: Sequence[int], pretrained: bool) -> None:
        super().__init__(config, pretrained, max(stages))
        self.parts = {stage: 1 if stage == max(stages) else 2 for stage in sorted(stages)}
        self.channels = sum(self.stage_channels[s - 1] * n**2 for s, n in self.parts.items())

    def forward(self, pictures: Tensor) -> Tensor:
        """uint8 RGB (N, height, width, 3) -> (N, height / 32, width / 32, C)."""
        joined = []
        for stage, maps in enumerate(self.stage_maps(pictures), 1):
            if parts := self.parts.get(stage):
                window = maps.shape[2] * STRIDE // pictures.shape[1] // parts
                pooled = functional.avg_pool2d(maps, window)
                joined.append(functional.pixel_unshuffle(pooled, parts).permute(0, 2, 3, 1))
        return torch.cat(joined, dim=3)


Encoder = ImageEncoder | TowerEncoder
