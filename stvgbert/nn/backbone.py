"""The ResNet image encoder, with its batch norm frozen into the convolutions."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from stvgbert.errors import StvgbertError
from stvgbert.nn.configs import BackboneConfig
from stvgbert.nn.device import pick_dtype
from stvgbert.nn.fused import FusedBlock, can_fuse
from stvgbert.nn.hub import model_folder, reading_model
from stvgbert.nn.saving import read_pretrained_weights
from stvgbert.tube import Image

PIXELS_PER_PASS = {"cpu": 2**17, "cuda": 2**22, "mps": 2**20}
"""The most pixels in one forward pass. On a CPU, small passes keep feature maps in the cache."""
IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)


class FoldedConv(nn.Module):
    """A convolution and the frozen batch norm after it, in one pass over the picture.

    Scaling the weights gives the same values and gradients as scaling the far larger output.
    """

    scale: Tensor | None
    shift: Tensor

    def __init__(self, conv: nn.Conv2d, norm: nn.BatchNorm2d) -> None:
        super().__init__()
        assert norm.running_mean is not None and norm.running_var is not None
        scale = norm.weight.detach() * (norm.running_var + norm.eps).rsqrt()
        self.weight = conv.weight
        self.register_buffer("scale", scale.view(-1, 1, 1, 1))
        self.register_buffer("shift", norm.bias.detach() - norm.running_mean * scale)
        self.geometry: tuple[Any, ...] = (conv.stride, conv.padding, conv.dilation, conv.groups)

    def forward(self, pictures: Tensor) -> Tensor:
        weight = self.weight if self.scale is None else self.weight * self.scale
        return functional.conv2d(pictures, weight, self.shift, *self.geometry)

    def merge(self) -> None:
        if self.scale is not None:
            self.weight = nn.Parameter(self.weight.detach() * self.scale, requires_grad=False)
            self.scale = None


class Backbone(nn.Module):
    """A ResNet's first `stages` stages. All four give stride 32, and each one fewer halves it."""

    def __init__(self, config: BackboneConfig, pretrained: bool = False, stages: int = 4) -> None:
        super().__init__()
        resnet = _resnet(config, pretrained)
        self.stem = nn.Sequential(resnet.conv1, resnet.bn1, resnet.act1, resnet.maxpool)
        layers = [resnet.layer1, resnet.layer2, resnet.layer3, resnet.layer4][:stages]
        self.blocks = nn.ModuleList(block for layer in layers for block in layer)
        self.stage_ends = set(accumulate(len(layer) for layer in layers))
        self.stage_channels: list[int] = [info["num_chs"] for info in resnet.feature_info[1:]]
        self.channels = self.stage_channels[stages - 1]
        self.stride: int = resnet.feature_info[stages]["reduction"]
        self.activation_checkpointing = False
        for parent in list(self.modules()):
            for (name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
                if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    setattr(parent, name, FoldedConv(conv, norm))
                    setattr(parent, norm_name, nn.Identity())
        if any(isinstance(module, nn.BatchNorm2d) for module in self.modules()):
            raise StvgbertError(f"{config.architecture} is not a plain ResNet. Try resnet50.")

    def forward(self, pictures: Tensor) -> Tensor:
        """uint8 RGB (N, height, width, 3) -> (N, H, W, C)."""
        *_, last = self.stage_maps(pictures)
        return last.permute(0, 2, 3, 1)

    def stage_maps(self, pictures: Tensor) -> Iterator[Tensor]:
        """Each stage's output in turn, as (N, C, H, W)."""
        mean, std = torch.tensor([IMAGENET_MEAN, IMAGENET_STD], device=pictures.device)
        # The permuted pictures are channels-last in memory, the fastest layout for convolutions.
        maps = ((pictures - mean) / std).to(next(self.parameters()).dtype).permute(0, 3, 1, 2)
        recompute = self.activation_checkpointing and torch.is_grad_enabled()
        for depth, block in enumerate((self.stem, *self.blocks)):
            maps = checkpoint(block, maps, use_reentrant=False) if recompute else block(maps)
            if depth in self.stage_ends:
                yield maps

    def pictures_per_pass(self, picture: Image) -> int:
        pixels = PIXELS_PER_PASS[next(self.parameters()).device.type]
        return max(1, pixels // (picture.shape[0] * picture.shape[1]))

    def for_inference(self, device: torch.device) -> Self:
        """Merge the batch norms and use the device's fastest format. This rules out saving it."""
        for module in self.modules():
            if isinstance(module, FoldedConv):
                module.merge()
        self.to(device, pick_dtype(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.blocks = nn.ModuleList(FusedBlock(b) if can_fuse(b) else b for b in self.blocks)
        return self.eval()


def _resnet(config: BackboneConfig, pretrained: bool) -> Any:
    import timm

    if config.architecture not in timm.list_models(module="resnet"):
        raise StvgbertError(f"timm has no ResNet named {config.architecture!r}. Try resnet50.")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)  # Without pretrained weights, every stage must draw the same ones.
        resnet = timm.create_model(config.architecture, num_classes=0)
    if pretrained and config.weights:
        folder = model_folder(config.weights)
        with reading_model(folder):
            state = read_pretrained_weights(folder)
            resnet.load_state_dict({key: state[key] for key in resnet.state_dict()})
    return resnet
