"""ST-ViLBert (section 3.3): ViLBERT's two branches, with STCD in the visual one."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from stvgbert.nn.configs import TextShape
from stvgbert.nn.text import TextEncoder
from stvgbert.nn.transformer import NORM_EPS, Attention, FeedForward
from stvgbert.systems.one_stage.local import motion
from stvgbert.systems.one_stage.settings import ModelSettings

MOTION_GAIN = 4
"""Neighbouring frames differ little, and unscaled the difference would be learned from last."""


def combine(visual: Tensor, frame_mask: Tensor) -> tuple[Tensor, Tensor]:
    """STCD's first half: (B, T, HW, C) -> T temporal and HW spatial tokens, with their mask.

    `frame_mask` (B, T) is false on the frames that pad a short clip; they stay out of the pooling.
    """
    weights = (frame_mask / frame_mask.sum(1, keepdim=True)).to(visual.dtype)
    spatial = (weights[:, None] @ visual.flatten(2)).view_as(visual[:, 0])
    tokens = torch.cat([visual.mean(2), spatial], dim=1)
    return tokens, torch.cat([frame_mask, frame_mask.new_ones(spatial.shape[:2])], dim=1)


def decompose(visual: Tensor, attended: Tensor) -> Tensor:
    """STCD's second half: replicate the T + HW attended tokens and add them to `visual`."""
    frames = visual.shape[1]
    return visual + attended[:, :frames, None] + attended[:, None, frames:]


class VisualEmbedding(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self, channels: int, settings: ModelSettings) -> None:
        super().__init__()
        self.clip_frames = settings.clip_frames
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("scale", torch.ones(channels))
        self.feature = nn.Linear(channels, settings.width)
        self.motion = nn.Linear(settings.width, settings.width) if settings.motion else None
        self.position = nn.Linear(6, settings.width)
        self.norm = nn.LayerNorm(settings.width, NORM_EPS)
        self.dropout = nn.Dropout(settings.dropout)

    def standardise(self, features: Tensor) -> None:
        """Set each channel's mean and scale from example features (..., C)."""
        std, self.mean = torch.std_mean(features.flatten(0, -2), dim=0)
        # The added terms stop a channel that barely varies here from getting a huge scale.
        self.scale = 1 / (std + 0.1 * std.mean() + 1e-6)

    def forward(self, features: Tensor, frame_mask: Tensor) -> Tensor:
        """The frames (F, H, W, C) that `frame_mask` (B, T) marks -> (B, T, HW, width)."""
        _, rows, columns, _ = features.shape
        weight = self.feature.weight * self.scale  # Cheaper than scaling every feature.
        shift = functional.linear(-self.mean, weight, self.feature.bias)
        projected = functional.linear(features.to(shift.dtype), weight, shift)
        padded = projected.new_zeros(*frame_mask.shape, *projected.shape[1:])
        padded[frame_mask] = projected
        if self.motion:
            padded = padded + self.motion(MOTION_GAIN * motion(padded, frame_mask))
        t, y, x = torch.meshgrid(*map(torch.arange, padded.shape[1:4]), indexing="ij")
        cell = (torch.full(t.shape, 1 / count) for count in (columns, rows, rows * columns))
        position = torch.stack([t / self.clip_frames, x / columns, y / rows, *cell], dim=3)
        embedded = padded + self.position(position.to(self.position.weight))
        return self.dropout(self.norm(embedded)).flatten(2, 3)


class CoAttentionLayer(nn.Module):
    """Figure 2: each branch attends to the other's keys and values, and then to itself."""

    def __init__(self, settings: ModelSettings, text: TextShape) -> None:
        super().__init__()
        width, heads, dropout = settings.width, settings.heads, settings.dropout
        self.keeps_space = settings.fusion == "stcd"
        self.visual_to_text = Attention(width, heads, dropout, source_width=text.width)
        self.text_to_visual = Attention(text.width, heads, dropout, width, inner_width=width)
        self.visual_co_feed_forward = FeedForward(width, settings.feed_forward, dropout)
        self.text_co_feed_forward = FeedForward(text.width, settings.co_text_feed_forward, dropout)
        self.attention = Attention(width, heads, dropout)
        self.feed_forward = FeedForward(width, settings.feed_forward, dropout)

    def forward(
        self, visual: Tensor, frame_mask: Tensor, text: Tensor, word_mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """visual (B, T, HW, C) with mask `frame_mask`; text (B, N, D) with mask `word_mask`."""
        tokens, mask = self._tokens(visual, frame_mask)
        guided_text = self.text_co_feed_forward(self.text_to_visual(text, tokens, mask))
        visual = self._update(self.visual_to_text, visual, tokens, text, word_mask)
        visual = self.visual_co_feed_forward(visual)
        tokens, mask = self._tokens(visual, frame_mask)
        visual = self._update(self.attention, visual, tokens, tokens, mask)
        return self.feed_forward(visual), guided_text

    def _tokens(self, visual: Tensor, frame_mask: Tensor) -> tuple[Tensor, Tensor]:
        return combine(visual, frame_mask) if self.keeps_space else (visual[:, :, 0], frame_mask)

    def _update(
        self, attention: Attention, visual: Tensor, tokens: Tensor, source: Tensor, mask: Tensor
    ) -> Tensor:
        attended = attention.attend(tokens, source, mask)
        added = decompose(visual, attended) if self.keeps_space else visual + attended[:, :, None]
        return attention.norm(added)


class StVilbert(nn.Module):
    def __init__(self, channels: int, settings: ModelSettings, text: TextShape) -> None:
        super().__init__()
        self.keeps_space = settings.fusion == "stcd"
        self.unpaired_layers = settings.text_layers - settings.co_layers
        self.activation_checkpointing = False
        self.text = TextEncoder(text, settings.dropout)
        self.embedding = VisualEmbedding(channels, settings)
        self.layers = nn.ModuleList(
            CoAttentionLayer(settings, text) for _ in range(settings.co_layers)
        )

    def encode_text(self, ids: Tensor, word_mask: Tensor) -> Tensor:
        """The text layers that come before the first co-attention: (B, N) -> (B, N, D)."""
        return self.text(ids, word_mask, self.unpaired_layers)

    def forward(
        self, clips: Tensor, frame_mask: Tensor, text: Tensor, word_mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """From `embedding`'s and `encode_text`'s outputs to F_tv (B, T, HW, C) and [CLS] (B, D)."""
        visual = clips if self.keeps_space else clips.mean(2, keepdim=True)
        recompute = self.activation_checkpointing and torch.is_grad_enabled()
        paired = list(self.text.layers)[self.unpaired_layers :]
        for layer, text_layer in zip(self.layers, paired, strict=True):
            inputs = visual, frame_mask, text, word_mask
            visual, text = (
                checkpoint(layer, *inputs, use_reentrant=False) if recompute else layer(*inputs)
            )
            text = text_layer(text, word_mask, first_only=text_layer is paired[-1])
        return (visual if self.keeps_space else clips + visual), text[:, 0]
