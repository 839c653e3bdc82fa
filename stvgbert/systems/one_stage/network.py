"""The STVGBert network (figure 1)."""

from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from stvgbert.nn.configs import BackboneConfig
from stvgbert.nn.saving import read_settings, read_weights, write_config, write_weights
from stvgbert.systems.one_stage.branches import SpatialBranch, TemporalBranch
from stvgbert.systems.one_stage.encoder import ImageEncoder
from stvgbert.systems.one_stage.settings import SYSTEM, SavedConfig
from stvgbert.systems.one_stage.st_vilbert import StVilbert


class Outputs(NamedTuple):
    """Each is None in the variant that lacks its branch."""

    boundaries: Tensor | None
    """Start and end logits (B, T, 2)."""
    heatmaps: Tensor | None
    """Centre logits (M, 8H, 8W)."""
    sizes: Tensor | None
    """(M, 2)"""


class Stvgbert(nn.Module):
    def __init__(self, config: SavedConfig, backbone: ImageEncoder) -> None:
        super().__init__()
        model = config.model
        self.config = config
        self.backbone = backbone
        self.fusion = StVilbert(backbone.channels, model, config.text)
        self.spatial: SpatialBranch | None = None
        self.temporal: TemporalBranch | None = None
        if model.branches != "temporal":
            self.spatial = SpatialBranch(model.width, model.deconvolutions)
        if model.branches != "spatial":
            self.temporal = TemporalBranch(model.width, config.text.width)

    def forward(
        self,
        clips: Tensor,
        frame_mask: Tensor,
        edges: Tensor,
        ids: Tensor,
        word_mask: Tensor,
        box_frame_mask: Tensor,
        cells: Tensor,
    ) -> Outputs:
        """The training pass.

        `clips` holds the frames without padding, as uint8 pictures (F, height, width, 3) or stored
        features (F, H, W, C); `frame_mask` (B, T) says where they belong. The spatial branch runs
        on the M frames marked in `box_frame_mask` (B, T), and gives sizes at their `cells` (M, 2).
        """
        features = self.features(clips)
        text = self.fusion.encode_text(ids, word_mask)
        visual, sentence = self.fusion(
            self.fusion.embedding(features, frame_mask), frame_mask, text, word_mask
        )
        boundaries = self.temporal(visual, frame_mask, sentence, edges) if self.temporal else None
        if self.spatial is None:
            return Outputs(boundaries, None, None)
        heatmaps, _, sizes = self.spatial(
            visual[box_frame_mask].unflatten(1, features.shape[1:3]), cells
        )
        return Outputs(boundaries, heatmaps, sizes)

    def features(self, clips: Tensor) -> Tensor:
        return self.backbone(clips) if clips.dtype == torch.uint8 else clips

    def save(self, folder: Path) -> None:
        write_config(folder, SYSTEM, self.config)
        write_weights(folder, self)

    @classmethod
    def load(cls, folder: Path, dtype: torch.dtype = torch.float32) -> Self:
        """The backbone stays in fp32, so that its norms can be merged before any rounding."""
        config = read_settings(folder, SYSTEM, SavedConfig)
        with torch.device("meta"):  # Skips drawing weights that are about to be replaced.
            resnet = BackboneConfig(architecture=config.architecture)
            network = cls(config, ImageEncoder(resnet, config.stages, pretrained=False))
        network.to(dtype).backbone.float()
        read_weights(folder, network)
        return network
