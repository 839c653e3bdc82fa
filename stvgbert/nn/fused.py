"""ResNet blocks that fuse each convolution with its ReLU and shortcut, for inference on a CPU.

Unfused, each ReLU and shortcut costs another pass over memory.
They call the oneDNN kernels that `torch.compile` would choose, without its minute of compiling.
"""

from typing import Any

import torch
from torch import Tensor, nn

from stvgbert.nn.device import has_onednn_kernels
from stvgbert.nn.int8 import Int8Conv

KERNELS = torch.ops.mkldnn
PLAIN_PARTS = ("conv", "bn", "act", "downsample")


def can_fuse(block: nn.Module) -> bool:
    """Whether this timm block holds nothing but convolutions, ReLUs and a shortcut."""
    weight = next(block.parameters())
    parts = (item for item in block.named_children() if not isinstance(item[1], nn.Identity))
    return has_onednn_kernels(weight.device, weight.dtype) and all(
        isinstance(part, nn.ReLU) if name.startswith("act") else name.startswith(PLAIN_PARTS)
        for name, part in parts
    )


class FusedConv:
    """A merged FoldedConv and the ReLU after it."""

    def __init__(self, conv: Any) -> None:
        stride, padding, dilation, groups = conv.geometry
        self.geometry = padding, stride, dilation, groups
        self.weight, self.shift = conv.weight.detach(), conv.shift
        self.packed: dict[torch.Size, Tensor] = {}

    def __call__(self, maps: Tensor, shortcut: Tensor | None = None) -> Tensor:
        """A `shortcut` is added before the ReLU, and overwritten with the result."""
        operands = maps, self._weight_for(maps.shape), self.shift, *self.geometry
        if shortcut is None:
            return KERNELS._convolution_pointwise(*operands, "relu", [], "")
        return KERNELS._convolution_pointwise_.binary(shortcut, *operands, "add", 1, "relu", [], "")

    def _weight_for(self, shape: torch.Size) -> Tensor:
        """The weight in oneDNN's layout for this input shape, which saves a copy in every call.

        Threads may share this: each keeps its own reference, and the cache is replaced whole.
        """
        if (weight := self.packed.get(shape)) is None:
            weight = KERNELS._reorder_convolution_weight(self.weight, *self.geometry, shape)
            self.packed = {shape: weight}
        return weight


class FusedBlock(nn.Module):
    def __init__(self, block: nn.Module, int8: bool = False) -> None:
        """With `int8`, it takes one picture at a time, in fp32."""
        super().__init__()
        parts: dict[str, Any] = dict(block.named_children())
        self.downsample = parts.get("downsample")
        convs = (part for name, part in parts.items() if name.startswith("conv"))
        self.convs = [Int8Conv(conv, relu=True) if int8 else FusedConv(conv) for conv in convs]
        if int8 and self.downsample:
            *pooling, conv, _norm = self.downsample
            self.downsample = nn.Sequential(*pooling, Int8Conv(conv, relu=False))

    def forward(self, maps: Tensor) -> Tensor:
        # The last convolution overwrites the shortcut. That never harms a stage's output, which
        # callers keep, because the block that reads it has a `downsample`.
        shortcut = self.downsample(maps) if self.downsample else maps
        for conv in self.convs[:-1]:
            maps = conv(maps)
        return self.convs[-1](maps, shortcut)
