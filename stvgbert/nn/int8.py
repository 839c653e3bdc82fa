"""ResNet blocks and wide linear layers in 8-bit integers, for inference on an x86 processor.

Each input is scaled by its own largest value as it arrives, so no calibration data is needed.
Only the products are in integers. What passes from one layer to the next stays in floating point.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from stvgbert.nn.device import allows_int8
from stvgbert.nn.linears import fast_linear

KERNELS = torch.ops.onednn
MIN_LINEAR_WIDTH = 512
"""In a narrower layer, converting the inputs takes about as long as the product saves."""


class Int8Conv(nn.Module):
    """A merged FoldedConv, for one picture's maps (1, C, H, W) with no negative value."""

    def __init__(self, conv: Any, relu: bool) -> None:
        super().__init__()
        self.geometry, self.activation = conv.geometry, "relu" if relu else "none"
        self.shift, (self.levels, self.scales) = conv.shift, _rounded(conv.weight.detach())
        self.zero_points = torch.zeros(len(self.scales), dtype=torch.long)
        self.packed: dict[torch.Size, Tensor] = {}

    def forward(self, maps: Tensor, shortcut: Tensor | None = None) -> Tensor:
        """Gives fp32. A `shortcut` is added before the ReLU, and overwritten with the result."""
        inputs = *_as_bytes(maps), 0, self._weight_for(maps.shape), self.scales, self.zero_points
        rest = self.shift, *self.geometry, 1.0, 0, torch.float32
        if shortcut is None:
            return KERNELS.qconv_pointwise.default(*inputs, *rest, self.activation, [], "")
        adding: tuple[Any, ...] = 1.0, 0, "sum", 1.0, self.activation, [], ""
        return KERNELS.qconv2d_pointwise.binary(*inputs, shortcut, *rest, *adding)

    def _weight_for(self, shape: torch.Size) -> Tensor:
        """As in `FusedConv`."""
        if (weight := self.packed.get(shape)) is None:
            weight = KERNELS.qconv_prepack(self.levels, self.scales, 1.0, 0, *self.geometry, shape)
            self.packed = {shape: weight}
        return weight


def _rounded(weight: Tensor) -> tuple[Tensor, Tensor]:
    """A convolution's weight as int8 levels, and the value of one level in each output channel."""
    # Without VNNI, oneDNN adds the products of two neighbouring input channels in 16 bits. That
    # cannot saturate while their two levels add up to 128 or less, and rounding may add 2.
    pairs = weight[:, ::2] + weight[:, 1::2]
    largest = torch.maximum(*(part.flatten(1).abs().amax(1) for part in (weight, pairs)))
    scales = largest.clamp(min=1e-12) / 126
    # Neighbouring cells hold similar values, so a kernel's sum matters more than its single
    # weights. Rounding the running sum lets each weight make up for the error of those before it.
    sums = (weight.flatten(2) / scales[:, None, None]).cumsum_(2).round_()
    sums[..., 1:] = sums.diff(dim=2)
    return sums.to(torch.int8).view(weight.shape), scales


def _as_bytes(maps: Tensor) -> tuple[Tensor, float]:
    """The maps as levels from 0 to 255, and the value of one level."""
    cells = maps.permute(0, 2, 3, 1)
    # This kernel gives a row as bytes, and then the row's step and minimum as two floats.
    quantise, row = torch.ops.quantized.embedding_bag_byte_prepack.default, cells.reshape(1, -1)
    packed = quantise(row).numpy()[0]
    if packed[-4:].view("f")[0]:  # Level 0 must mean zero, which a ReLU has nearly always left.
        packed = quantise(functional.pad(row, (0, 1))).numpy()[0]
    levels = packed[: row.shape[1]].reshape(cells.shape).transpose(0, 3, 1, 2)
    return torch.from_numpy(levels), float(packed[-8:].view("f")[0]) or 1.0


class _Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.multiply = fast_linear(
            linear.weight.detach(), linear.bias.detach(), torch.float32, True
        )

    def forward(self, tokens: Tensor) -> Tensor:
        product = self.multiply(tokens.flatten(0, -2))
        return product.to(tokens.dtype).unflatten(0, tokens.shape[:-1])


def use_int8_linears(network: nn.Module) -> None:
    """Exchange the wide linear layers, where the device allows it. This rules out saving it."""
    for parent in list(network.modules()):
        for name, layer in list(parent.named_children()):
            if (
                isinstance(layer, nn.Linear)
                and min(layer.weight.shape) >= MIN_LINEAR_WIDTH
                and allows_int8(layer.weight.device)
            ):
                setattr(parent, name, _Linear(layer))
