"""The ResNet image encoder, with its batch norm frozen into the convolutions."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from stvgbert.errors import StvgbertError
from stvgbert.nn.configs import BackboneConfig
from stvgbert.nn.device import allows_int8, pick_dtype
from stvgbert.nn.fused import FusedBlock, can_fuse
from stvgbert.nn.hub import model_folder, reading_model
from stvgbert.nn.saving import read_pretrained_weights
from stvgbert.tube import Image

PIXELS_PER_PASS = {"cpu": 2**17, "cuda": 2**22, "mps": 2**20}
"""The most pixels in one forward pass. On a CPU, small passes keep feature maps in the cache."""
INT8_PIXELS_PER_THREAD = 2**19
"""In int8 each thread takes one picture at a time, and a longer pass keeps them all busy."""
MAX_INT8_ERROR = 0.12
"""On the test card, as a share of the features' norm."""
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
        self.activation_checkpointing = self.is_int8 = False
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
        if not self.is_int8:
            return self._stage_maps(pictures)
        # Each picture gets its own scales, so its features do not depend on the others in the pass.
        threads = torch.get_num_threads()
        spread = _workers(threads).map if min(threads, len(pictures)) > 1 else map
        each = spread(lambda picture: list(self._stage_maps(picture)), pictures.split(1))
        return map(torch.cat, zip(*each, strict=True))

    def _stage_maps(self, pictures: Tensor) -> Iterator[Tensor]:
        dtype = next(self.parameters()).dtype
        maps = _normalised(pictures).to(dtype)
        recompute = self.activation_checkpointing and torch.is_grad_enabled()
        for depth, block in enumerate((self.stem, *self.blocks)):
            maps = checkpoint(block, maps, use_reentrant=False) if recompute else block(maps)
            if depth in self.stage_ends:
                yield maps.to(dtype) if self.is_int8 else maps
            if self.is_int8:
                maps = maps.float()

    def pictures_per_pass(self, picture: Image) -> int:
        area = picture.shape[0] * picture.shape[1]
        if self.is_int8:
            return torch.get_num_threads() * max(1, INT8_PIXELS_PER_THREAD // area)
        return max(1, PIXELS_PER_PASS[next(self.parameters()).device.type] // area)

    def for_inference(self, device: torch.device) -> Self:
        """Merge the batch norms and use the device's fastest format. This rules out saving it."""
        for module in self.modules():
            if isinstance(module, FoldedConv):
                module.merge()
        if allows_int8(device) and all(map(can_fuse, self.blocks)):
            self._try_int8()
        converted = self.stem if self.is_int8 else self
        converted.to(device, pick_dtype(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
        if not self.is_int8:
            self.blocks = nn.ModuleList(FusedBlock(b) if can_fuse(b) else b for b in self.blocks)
        return self.eval()

    @torch.no_grad()
    def _try_int8(self) -> None:
        """Some weights give a few channels far larger values than the rest, and lose too much."""
        blocks = nn.ModuleList(FusedBlock(block, int8=True) for block in self.blocks)
        exact = self.stem(_normalised(_test_card()))
        rounded = exact.clone()
        for block, fast in zip(self.blocks, blocks, strict=True):
            exact, rounded = block(exact), fast(rounded)
        if (rounded - exact).norm() < MAX_INT8_ERROR * exact.norm():
            self.blocks, self.is_int8 = blocks, True


def _normalised(pictures: Tensor) -> Tensor:
    """(N, C, H, W), but channels-last in memory, which is the fastest layout for convolutions."""
    mean, std = torch.tensor([IMAGENET_MEAN, IMAGENET_STD], device=pictures.device)
    return ((pictures - mean) / std).permute(0, 3, 1, 2)


def _test_card(side: int = 160) -> Tensor:
    """One picture of overlapping rectangles of all sizes, whose statistics resemble a photo's."""
    random, picture = np.random.default_rng(0), np.zeros((1, side, side, 3), np.uint8)
    for size in np.geomspace(side, 2, 150):
        centre, reach = random.integers(side, size=2), size * random.uniform(0.1, 0.6, 2)
        (top, left), (bottom, right) = np.array([centre - reach, centre + reach + 1], int).clip(0)
        colour = random.normal(random.uniform(20, 235), 30, 3)
        picture[:, top:bottom, left:right] = colour.clip(0, 255)
    return torch.from_numpy(picture)


@cache
def _workers(count: int) -> ThreadPoolExecutor:
    """Threads that each work alone. On one picture, they would wait for each other too often."""

    def work_alone() -> None:
        torch.get_num_threads()  # A thread's first call to torch would undo the limit.
        threadpool_limits(1, "openmp")  # This limit is the calling thread's own.

    return ThreadPoolExecutor(count, initializer=work_alone)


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
