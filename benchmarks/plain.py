"""The baseline: STVGBert as it is usually written. fp32, a stock ResNet, dense heads."""

from itertools import islice
from pathlib import Path

import av
import timm
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

from stvgbert.nn.backbone import IMAGENET_MEAN, IMAGENET_STD
from stvgbert.nn.tokens import SentenceTokenizer
from stvgbert.systems.one_stage.branches import TYPICAL_SIZE, SpatialBranch, segment_edges
from stvgbert.systems.one_stage.decoding import best_span
from stvgbert.systems.one_stage.network import Stvgbert
from stvgbert.systems.one_stage.settings import StvgbertSettings
from stvgbert.systems.one_stage.targets import cells_to_boxes


def paper_settings(folder: Path) -> StvgbertSettings:
    """The `paper` preset with a random ResNet-101, kept in `folder` so that both sides read it."""
    if not (folder / "model.safetensors").exists():
        folder.mkdir(exist_ok=True)
        resnet = timm.create_model("resnet101", num_classes=0, zero_init_last=False)
        resnet(torch.randn(4, 3, 256, 256))  # Gives the batch norms some statistics.
        for name, value in resnet.state_dict().items():
            value.mul_(0.2 if name.endswith("bn3.weight") else 1)
        save_file(resnet.state_dict(), folder / "model.safetensors")
    return StvgbertSettings.model_validate({"preset": "paper", "encoder": {"weights": str(folder)}})


class PlainResnet(nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        weights = str(folder / "model.safetensors")
        self.resnet = timm.create_model("resnet101", num_classes=0, checkpoint_path=weights)
        for module in self.resnet.modules():
            module.requires_grad_(not isinstance(module, nn.BatchNorm2d))

    def forward(self, pictures: Tensor) -> Tensor:
        mean, std = torch.tensor([IMAGENET_MEAN, IMAGENET_STD], device=pictures.device)
        inputs = ((pictures - mean) / std).permute(0, 3, 1, 2).contiguous()
        return self.resnet.eval().forward_features(inputs).permute(0, 2, 3, 1)


def dense_heads(branch: SpatialBranch, frames: Tensor) -> tuple[Tensor, Tensor]:
    """frames (M, H, W, C) -> logits (M, h, w) and sizes (M, h, w, 2)."""
    maps = branch.upsample(frames.permute(0, 3, 1, 2).contiguous())
    logits = branch.centre_output(branch.centre_features(maps).relu().permute(0, 2, 3, 1))
    kernel = branch.size_features.weight.unflatten(1, (3, 3, -1)).permute(0, 3, 1, 2)
    hidden = functional.conv2d(maps, kernel.contiguous(), branch.size_features.bias, padding=1)
    sizes = branch.size_output(hidden.relu().permute(0, 2, 3, 1))
    return logits[..., 0], TYPICAL_SIZE * sizes.exp()


@torch.inference_mode()
def ground(network: Stvgbert, tokenizer: SentenceTokenizer, video: Path, sentence: str) -> Tensor:
    """The boxes of the best span, from a network whose backbone is a PlainResnet."""
    assert network.spatial and network.temporal
    device, frames = next(network.parameters()).device, network.config.frames
    with av.open(str(video)) as container:
        stream = container.streams.video[0]
        stream.thread_type = "AUTO"
        every = round(float(stream.average_rate or 1) / frames.fps)
        pictures = [
            torch.from_numpy(
                f.to_ndarray(format="rgb24", height=frames.size[0], width=frames.size[1])
            )
            for f in islice(container.decode(stream), 0, None, every)
        ]
    ids, word_mask = (part.to(device) for part in tokenizer.encode([sentence]))
    boundaries, boxes = [], []
    length = network.config.model.clip_frames
    for number, clip in enumerate(torch.stack(pictures).to(device).split(length)):
        features = network.backbone(clip)
        edges = segment_edges(number * length, len(clip), len(pictures)).to(device)
        frame_mask = torch.ones(1, len(clip), dtype=torch.bool, device=device)
        text = network.fusion.encode_text(ids, word_mask)
        visual, cls = network.fusion(
            network.fusion.embedding(features, frame_mask), frame_mask, text, word_mask
        )
        boundaries.append(network.temporal(visual.mean(2), frame_mask, cls, edges[None])[0])
        logits, sizes = dense_heads(network.spatial, visual[0].unflatten(1, features.shape[1:3]))
        y, x = torch.unravel_index(logits.flatten(1).argmax(1), logits.shape[1:])
        at_peak = sizes[torch.arange(len(clip)), y, x]
        boxes.append(cells_to_boxes(torch.stack([x, y], 1), at_peak, *logits.shape[1:]))
    first, last, _ = best_span(torch.cat(boundaries).cpu())
    return torch.cat(boxes)[first : last + 1].cpu()
