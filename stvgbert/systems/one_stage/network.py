"""The STVGBert network (figure 1)."""

from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from stvgbert.nn.configs import BackboneConfig
from stvgbert.nn.saving import read_settings, read_weights, write_config, write_weights
from stvgbert.systems.one_stage.branches import SpatialBranch, TemporalBranch
from stvgbert.systems.one_stage.encoder import STRIDE, Encoder, ImageEncoder
from stvgbert.systems.one_stage.local import Focus, LocalFusion
from stvgbert.systems.one_stage.settings import SYSTEM, SavedConfig
from stvgbert.systems.one_stage.st_vilbert import StVilbert
from stvgbert.systems.one_stage.tower import TowerEncoder


class Fused(NamedTuple):
    visual: Tensor
    """F_tv (B, T, H, W, C)."""
    focus: Tensor | None
    """(B, T, H, W): see `Focus`."""
    boundaries: Tensor | None
    """Start and end logits (B, T, 2)."""
    likeness: Tensor | None
    """(B, T, HW): see `LocalFusion`."""


class Outputs(NamedTuple):
    """Each is None in a variant that lacks its part."""

    boundaries: Tensor | None
    heatmaps: Tensor | None = None
    """Centre logits (M, 8H, 8W)."""
    sizes: Tensor | None = None
    offsets: Tensor | None = None
    """Both (M, K, 2)."""
    focus: Tensor | None = None
    likeness: Tensor | None = None


class Stvgbert(nn.Module):
    def __init__(self, config: SavedConfig, backbone: Encoder) -> None:
        super().__init__()
        model, text_width = config.model, config.text.width
        self.config = config
        self.backbone = backbone
        self.fusion = StVilbert(backbone.channels, model, config.text)
        self.spatial: SpatialBranch | None = None
        self.temporal: TemporalBranch | None = None
        if model.branches != "temporal":
            self.spatial = SpatialBranch(model.width, model.deconvolutions, model.box_offsets)
        if model.branches != "spatial":
            self.temporal = TemporalBranch(model.width, text_width)
        layers = model.local_layers
        self.local = LocalFusion(model.width, text_width, layers) if layers else None
        self.focus = Focus(model.width) if model.focus else None

    def forward(
        self,
        clips: Tensor,
        frame_mask: Tensor,
        edges: Tensor,
        ids: Tensor,
        word_mask: Tensor,
        box_frame_mask: Tensor,
        probes: Tensor,
    ) -> Outputs:
        """The training pass.

        `clips` holds the frames without padding, as uint8 pictures (F, height, width, 3) or stored
        features (F, H, W, C); `frame_mask` (B, T) says where they belong. The spatial branch runs
        on the M frames marked in `box_frame_mask` (B, T), and gives boxes at their `probes`, which
        are cells (M, K, 2).
        """
        embedded = self.fusion.embedding(self.features(clips), frame_mask)
        text = self.fusion.encode_text(ids, word_mask)
        visual, focus, boundaries, likeness = self.fuse(
            embedded, frame_mask, edges, text, word_mask
        )
        if self.spatial is None:
            return Outputs(boundaries, focus=focus)
        heatmaps, maps = self.spatial(visual[box_frame_mask])
        return Outputs(boundaries, heatmaps, *self.spatial.boxes(maps, probes), focus, likeness)

    def fuse(
        self, embedded: Tensor, frame_mask: Tensor, edges: Tensor, text: Tensor, word_mask: Tensor
    ) -> Fused:
        """All that lies between the embedded clips (B, T, HW, C) and the spatial branch."""
        grid = self.config.frames.size[0] // STRIDE, -1
        visual, sentence = self.fusion(embedded, frame_mask, text, word_mask)
        likeness = None
        if self.local:
            visual, likeness = self.local(embedded, visual, frame_mask, text, word_mask, grid[0])
        focus, frames = self.focus(visual, likeness) if self.focus else (None, visual.mean(2))
        return Fused(
            visual.unflatten(2, grid),
            None if focus is None else focus.unflatten(2, grid),
            self.temporal(frames, frame_mask, sentence, edges) if self.temporal else None,
            likeness,
        )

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
            tower = TowerEncoder(config.tower) if config.tower else None
            network = cls(config, tower or ImageEncoder(resnet, config.stages, pretrained=False))
        network.to(dtype).backbone.float()
        read_weights(folder, network)
        return network
