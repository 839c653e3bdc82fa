"""Linear layers on oneDNN's kernels, with their weights laid out once, for inference on a CPU."""

from collections.abc import Callable
from functools import cache

import torch
from scipy.linalg import hadamard
from torch import Tensor

TYPICAL_ROWS = 256
"""oneDNN chooses the weights' layout for this many tokens. It serves other numbers as well."""
ROTATED_CHANNELS = 32


def fast_linear(
    weight: Tensor, bias: Tensor, dtype: torch.dtype, int8: bool, coarse_weights: bool = False
) -> Callable[[Tensor], Tensor]:
    """From (tokens, inputs) to (tokens, outputs).

    Where int8 sums could saturate, the inputs give up a bit, or with `coarse_weights` the weights.
    """
    if int8 and weight.shape[1] % ROTATED_CHANNELS == 0:
        bits = (8, 8) if _adds_in_32_bits() else (7, 8) if coarse_weights else (8, 7)
        return Int8Linear(weight, bias, *bits)
    return PackedLinear(weight.detach().to(dtype), bias.detach().to(dtype))


class PackedLinear:
    """In the weight's own number format."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, TYPICAL_ROWS)
        self.bias = bias

    def __call__(self, rows: Tensor) -> Tensor:
        rows = rows.to(self.bias.dtype)
        return torch.ops.mkldnn._linear_pointwise(rows, self.weight, self.bias, "none", [], "")


class Int8Linear:
    """In 8-bit integers, with a scale for each token and for each output channel. Gives fp32.

    A few channels of a transformer are far larger than the rest, and would leave those only a few
    levels. So inputs and weights are both rotated, which spreads the large channels out and leaves
    the product as it was (QuaRot; Ashkboos et al., 2024). That needs no calibration data.
    """

    def __init__(self, weight: Tensor, bias: Tensor, weight_bits: int, input_bits: int) -> None:
        """Each has 7 or 8 bits."""
        self.input_bits = input_bits
        weight = _rotate(weight.float())
        self.scales = weight.abs().amax(1).clamp(min=1e-12) / (2 ** (weight_bits - 1) - 1)
        levels = weight.div_(self.scales[:, None]).round_()
        self.sums, self.bias = levels.sum(1) * self.scales, bias.to(torch.float32, copy=True)
        self.zero_points = torch.zeros(len(weight), dtype=torch.long)
        shape = [TYPICAL_ROWS, weight.shape[1]]
        self.weight = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), shape)

    def __call__(self, rows: Tensor) -> Tensor:
        # This kernel gives each row as bytes, and then the row's step and minimum as two floats.
        packed = torch.ops.quantized.embedding_bag_byte_prepack(_rotate(rows.float()))
        levels, (step, minimum) = packed[:, :-8], packed[:, -8:].view(torch.float32).split(1, 1)
        if self.input_bits == 7:
            levels, step, minimum = levels >> 1, 2 * step, minimum + step / 2
        weights = self.weight, self.scales, self.zero_points
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels.contiguous(), 1.0, 0, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        torch.addcmul(self.bias, product, step, out=product)
        return product.addcmul_(minimum, self.sums)


@cache
def _adds_in_32_bits() -> bool:
    """Without VNNI, oneDNN adds pairs of products in 16 bits, where they can saturate.

    We also try the worst case, since oneDNN can be told not to use what the processor has.
    """
    capabilities = torch.cpu.get_capabilities()
    if not (capabilities.get("avx512_vnni") or capabilities.get("avx_vnni")):
        return False
    # Rotated, the weights are all alike, and so are all inputs but one block.
    weight = _rotate(torch.ones(64, 256))
    rows = _rotate(torch.ones(TYPICAL_ROWS, 256).index_fill(1, torch.arange(ROTATED_CHANNELS), 0))
    product = Int8Linear(weight, torch.zeros(64), 8, 8)(rows)
    return torch.allclose(product, rows @ weight.T, rtol=0.01)


def _rotate(rows: Tensor) -> Tensor:
    return _rotation()(rows.reshape(-1, ROTATED_CHANNELS)).view(rows.shape)


@cache
def _rotation() -> PackedLinear:
    matrix = torch.tensor(hadamard(ROTATED_CHANNELS), dtype=torch.float32)
    return PackedLinear(matrix / ROTATED_CHANNELS**0.5, torch.zeros(ROTATED_CHANNELS))
