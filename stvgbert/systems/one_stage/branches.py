"""The spatial (SVG) and temporal (TVG) grounding branches of section 3.4."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

UPSAMPLING = 8
PRIOR_LOGIT = -2.19
"""A probability of 0.1, so that the many negatives do not swamp the first steps."""
SIZE_HEAD_CHANNELS = 64
"""The head runs at one cell, so width is cheap. In a narrower one, all ReLUs can die early on."""
TYPICAL_SIZE = 12
"""In heatmap cells. The size head predicts log(size / TYPICAL_SIZE)."""
OFFSET_UNIT = 4
PEAK_REACH = 2
"""In heatmap cells. Peaks that lie closer than this are one."""


class SpatialBranch(nn.Module):
    def __init__(self, width: int, channels: tuple[int, int, int], offsets: bool = False) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after in pairwise((width, *channels)):
            layers += [
                nn.ConvTranspose2d(before, after, 4, stride=2, padding=1, bias=False),
                nn.GroupNorm(math.gcd(after, 8), after),
                nn.ReLU(inplace=True),
            ]
        self.upsample = nn.Sequential(*layers)
        last = channels[-1]
        self.centre_features = nn.Conv2d(last, last, 3, padding=1)
        self.centre_output = nn.Linear(last, 1)
        # The paper's 3 x 3 convolution is needed at one cell only, where it is a linear layer.
        self.size_features = nn.Linear(9 * last, SIZE_HEAD_CHANNELS)
        self.size_output = nn.Linear(SIZE_HEAD_CHANNELS, 4 if offsets else 2)
        nn.init.constant_(self.centre_output.bias, PRIOR_LOGIT)

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """frames (M, H, W, C) -> heatmap logits (M, 8H, 8W), and the maps that `boxes` reads."""
        maps = self.upsample(frames.permute(0, 3, 1, 2))
        hidden = self.centre_features(maps).relu_().permute(0, 2, 3, 1)
        return self.centre_output(hidden)[..., 0].float(), maps.permute(0, 2, 3, 1)

    def boxes(self, maps: Tensor, cells: Tensor) -> tuple[Tensor, Tensor | None]:
        """At `cells` (M, K, 2) as x, y: the box's width and height, and the way to its centre.

        Both are (M, K, 2), in cells. The paper's head gives no way to the centre.
        """
        values = self.size_output(self.size_features(_patches(maps, cells)).relu()).float()
        offsets = OFFSET_UNIT * values[..., 2:] if values.shape[2] > 2 else None
        return TYPICAL_SIZE * values[..., :2].exp(), offsets


def peaks(logits: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The highest local maxima of each heatmap: cells (M, count, 2) and logits (M, count)."""
    if count > 1:
        highest = functional.max_pool2d(logits, 2 * PEAK_REACH + 1, 1, PEAK_REACH)
        logits = logits.masked_fill(logits < highest, -math.inf)
    values, places = logits.flatten(1).topk(count)
    return torch.stack([places % logits.shape[2], places // logits.shape[2]], dim=2), values


def subcell_peaks(logits: Tensor, cells: Tensor) -> Tensor:
    """Each peak (M, K, 2), moved to the centre of mass of the 3 x 3 probabilities around it."""
    mass = _patches(logits.sigmoid()[..., None], cells).unflatten(2, (3, 3))
    along = torch.stack([mass.sum(2), mass.sum(3)], dim=2)
    return cells + (along[..., 2] - along[..., 0]) / along.sum(3).clamp(min=1e-12)


def _patches(maps: Tensor, cells: Tensor) -> Tensor:
    """The zero-padded 3 x 3 patches of each map (M, h, w, C) around its K cells -> (M, K, 9C)."""
    count, rows, columns, _ = maps.shape
    steps = torch.arange(-1, 2, device=maps.device)
    x, y = cells[..., 0, None, None] + steps, cells[..., 1, None, None] + steps[:, None]
    inside = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
    frame = torch.arange(count, device=maps.device)[:, None, None, None]
    patches = maps[frame, y.clamp(0, rows - 1), x.clamp(0, columns - 1)]
    return (patches * inside[..., None]).flatten(2)


def segment_edges(first: int, length: int, count: int) -> Tensor:
    """(length, 2): for each frame of a clip, whether it is the segment's first, and its last.

    The segment has `count` samples, and the clip begins at sample `first`.
    """
    return torch.arange(first, first + length)[:, None] == torch.tensor([0, count - 1])


class TemporalBlock(nn.Module):
    """Three 1D convolutions of size 3."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv1d(width, width, 3, padding=1) for _ in range(3))
        for layer in self.layers:
            nn.init.kaiming_normal_(layer.get_parameter("weight"))

    def forward(self, sequence: Tensor, frame_mask: Tensor) -> Tensor:
        """(B, C, T) -> (B, C, T). Padding frames are zeroed, just like those beyond the clip."""
        for index, layer in enumerate(self.layers):
            sequence = layer(
                (functional.relu(sequence) if index else sequence) * frame_mask[:, None]
            )
        return sequence


class TemporalBranch(nn.Module):
    def __init__(self, width: int, text_width: int) -> None:
        super().__init__()
        self.start, self.end = TemporalBlock(width), TemporalBlock(width)
        self.sentence = nn.Sequential(
            nn.Linear(text_width, width), nn.ReLU(), nn.Linear(width, width)
        )
        self.bias = nn.Parameter(torch.full((2,), PRIOR_LOGIT))
        self.edge_marks = nn.Parameter(torch.randn(2, width))

    def forward(
        self, frames: Tensor, frame_mask: Tensor, sentence: Tensor, edges: Tensor
    ) -> Tensor:
        """F_tv, pooled to (B, T, C), and [CLS] (B, D) -> start and end logits (B, T, 2).

        `edges` (B, T, 2) marks the segment's first and last frame. Without it, a tube that starts
        with the segment would look like one that carries on from the clip before.
        """
        pooled = (frames + edges.to(frames.dtype) @ self.edge_marks).transpose(1, 2)
        boundaries = torch.stack(
            [self.start(pooled, frame_mask), self.end(pooled, frame_mask)], dim=3
        )
        correlation = (boundaries.float() * self.sentence(sentence).float()[..., None, None]).sum(1)
        return correlation / math.sqrt(pooled.shape[1]) + self.bias
