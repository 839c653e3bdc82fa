"""What the matcher sees of a box: RoIAlign on a frozen ResNet's feature map."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torchvision.ops import roi_align

from stvgbert.nn.backbone import Backbone
from stvgbert.nn.device import pick_device
from stvgbert.proposals.settings import BoxFeatureSettings
from stvgbert.tube import Boxes, Image


class BoxFeatures:
    def __init__(self, settings: BoxFeatureSettings) -> None:
        self.grid, self.device = settings.grid, pick_device()
        self.backbone = Backbone(settings, pretrained=True, stages=settings.stages)
        self.backbone.for_inference(self.device)
        self.width = self.backbone.channels * self.grid[0] * self.grid[1]

    @torch.inference_mode()
    def __call__(self, pictures: Sequence[Image], boxes: Sequence[Boxes]) -> NDArray[Any]:
        """Each picture's boxes in turn, as (N, width) in float16."""
        occupied = [index for index, found in enumerate(boxes) if len(found)]
        step = self.backbone.pictures_per_pass(pictures[0])
        rows = [torch.empty(0, self.width, dtype=torch.float16)]
        for start in range(0, len(occupied), step):
            part = occupied[start : start + step]
            batch = torch.from_numpy(np.stack([pictures[index] for index in part]))
            maps = self.backbone(batch.to(self.device)).permute(0, 3, 1, 2).float()
            regions = [torch.from_numpy(boxes[index]).to(maps) for index in part]
            pooled = roi_align(maps, regions, self.grid, 1 / self.backbone.stride, aligned=True)
            rows.append(pooled.flatten(1).to("cpu", torch.float16))
        return torch.cat(rows).numpy()
