"""Speeding up the image tower of a SigLIP, CLIP or OWL-ViT model, for inference on a CPU.

transformers still defines and loads the model. Only its stack of layers is exchanged, for one
that computes the same from the same weights. On a GPU, the tower stays as it is.
"""

import threading
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from stvgbert.nn.device import allows_int8, has_onednn_kernels, pick_dtype
from stvgbert.nn.linears import fast_linear

KNOWN_LAYERS = ("SiglipEncoderLayer", "CLIPEncoderLayer", "OwlViTEncoderLayer")
KNOWN_ACTIVATIONS = ("quick_gelu", "gelu", "gelu_pytorch_tanh")
QUICK_GELU_GAIN = 1.702
"""quick_gelu(x) is silu(gain * x) / gain, so the weights on either side can take the gain."""
_preparing = threading.Lock()


# Weights made in inference mode send SigLIP's pooling head down a far slower path.
@torch.inference_mode(False)
@torch.no_grad()
def prepare_image_tower(tower: Any, device: torch.device) -> None:
    """Move `tower` to the device, in its fastest form there. A second call changes nothing."""
    dtype = pick_dtype(device)
    with _preparing:
        layers = getattr(getattr(tower, "encoder", None), "layers", None)
        if layers and all(map(_is_known, layers)) and has_onednn_kernels(device, dtype):
            tower.encoder.layers = nn.ModuleList([FastLayers(layers, dtype, allows_int8(device))])
        tower.to(device, dtype)


def _is_known(layer: Any) -> bool:
    return type(layer).__name__ in KNOWN_LAYERS and layer.mlp.config.hidden_act in KNOWN_ACTIVATIONS


class FastLayers(nn.Module):
    def __init__(self, layers: Iterable[nn.Module], dtype: torch.dtype, int8: bool) -> None:
        super().__init__()
        self.stack = [FastLayer(layer, dtype, int8) for layer in layers]

    def forward(self, tokens: Tensor, *_: Any, **__: Any) -> Tensor:
        """(B, T, C). The other arguments are for masks, which pictures do not have."""
        hidden = tokens.to(torch.float32, memory_format=torch.contiguous_format, copy=True)
        for layer in self.stack:
            layer.add_to(hidden)
        return hidden.to(tokens.dtype)


class FastLayer:
    """Queries, keys and values come from one product, and every constant factor is in a weight."""

    def __init__(self, layer: Any, dtype: torch.dtype, int8: bool) -> None:
        attention, mlp = layer.self_attn, layer.mlp
        self.dtype, self.heads, self.eps = dtype, attention.num_heads, layer.layer_norm1.eps
        self.is_quick_gelu = mlp.config.hidden_act == "quick_gelu"
        gain = QUICK_GELU_GAIN if self.is_quick_gelu else 1
        parts = [(attention.q_proj, attention.scale), (attention.k_proj, 1), (attention.v_proj, 1)]
        # On real footage, OWL-ViT suffers less from coarse weights, and SigLIP from coarse inputs.
        coarse_weights = type(layer).__name__ == "OwlViTEncoderLayer"
        self.qkv, self.out, self.widen, self.narrow = (
            fast_linear(weight, bias, dtype, int8, coarse_weights)
            for weight, bias in (
                _after_norm(layer.layer_norm1, parts),
                (attention.out_proj.weight, attention.out_proj.bias),
                _after_norm(layer.layer_norm2, [(mlp.fc1, gain)]),
                (mlp.fc2.weight.float() / gain, mlp.fc2.bias),
            )
        )

    def add_to(self, hidden: Tensor) -> None:
        """Turn the layer's input (B, T, C) into its output, in place."""
        rows = hidden.flatten(0, 1)
        qkv = self.qkv(self._normalise(rows)).to(self.dtype)
        attended = _attend(*qkv.view(*hidden.shape[:2], 3, self.heads, -1).permute(2, 0, 3, 1, 4))
        rows += self.out(attended.transpose(1, 2).reshape(rows.shape))
        wide = self.widen(self._normalise(rows))
        # The exact GELU is within 0.001 of its tanh approximation, and has the faster kernel.
        wide = functional.silu(wide, inplace=True) if self.is_quick_gelu else functional.gelu(wide)
        rows += self.narrow(wide)

    def _normalise(self, rows: Tensor) -> Tensor:
        return functional.layer_norm(rows, rows.shape[1:], eps=self.eps)


def _after_norm(norm: Any, linears: list[tuple[Any, float]]) -> tuple[Tensor, Tensor]:
    """The weight and bias of one layer that does the norm's scaling, then each (linear, factor)."""
    weight = torch.cat([linear.weight.float() * factor for linear, factor in linears])
    bias = torch.cat([linear.bias.float() * factor for linear, factor in linears])
    bias += weight @ norm.bias.float()
    return weight.mul_(norm.weight), bias


def _attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """The queries are already scaled. In bf16, torch's fused kernel is the slower way."""
    if queries.dtype == torch.bfloat16:
        return (queries @ keys.mT).softmax(-1) @ values
    return functional.scaled_dot_product_attention(queries, keys, values, scale=1)
