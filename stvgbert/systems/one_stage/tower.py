"""The first layers of zero-shot's image-text encoder, in the ResNet's place."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from stvgbert.errors import StvgbertError
from stvgbert.nn.configs import TowerShape
from stvgbert.nn.hub import from_pretrained
from stvgbert.nn.towers import prepare_image_tower
from stvgbert.tube import Image

PATCH = 16
DETAIL_CHANNELS = 64
"""These many channels of each patch are kept unpooled, to say where in its cell something is."""
PIXELS_PER_PASS = {"cpu": 2**18, "cuda": 2**22, "mps": 2**20}


class TowerEncoder(nn.Module):
    """Used like `ImageEncoder`. A cell is 2 x 2 patches."""

    def __init__(self, shape: TowerShape) -> None:
        from transformers import SiglipVisionConfig, SiglipVisionModel

        super().__init__()
        sizes: dict[str, Any] = shape.model_dump() | {"patch_size": PATCH, "vision_use_head": False}
        self.shape, self.tower = shape, SiglipVisionModel(SiglipVisionConfig(**sizes))
        self.tower.post_layernorm = nn.Identity()  # Its weights suit only the last layer.
        # Saved with the weights, since a network that is loaded is first built without values.
        embeddings = self.tower.embeddings
        embeddings.register_buffer("position_ids", embeddings.position_ids)
        self.channels = shape.hidden_size + 4 * min(DETAIL_CHANNELS, shape.hidden_size)

    @classmethod
    def pretrained(cls, name: str, layers: int) -> Self:
        whole = from_pretrained("AutoModel", name)
        vision = whole.config.vision_config if whole.config.model_type == "siglip" else None
        if not vision or vision.patch_size != PATCH or vision.num_hidden_layers < layers:
            raise StvgbertError(
                f"{name} is not a SigLIP with patches of {PATCH} pixels and {layers} layers or "
                "more. Name another in `stvgbert.encoder.weights`."
            )
        sizes = {key: getattr(vision, key) for key in TowerShape.model_fields}
        encoder = cls(TowerShape(**sizes | {"num_hidden_layers": layers}))
        encoder.tower.load_state_dict(whole.vision_model.state_dict(), strict=False)
        return encoder

    def forward(self, pictures: Tensor) -> Tensor:
        """uint8 RGB (N, height, width, 3) -> (N, height / 32, width / 32, C)."""
        pixels = (pictures / 127.5 - 1).permute(0, 3, 1, 2).to(self.tower.dtype)
        tokens = self.tower(pixels, interpolate_pos_encoding=True).last_hidden_state
        tokens = functional.layer_norm(tokens, tokens.shape[2:])
        maps = tokens.mT.unflatten(2, (pictures.shape[1] // PATCH, -1))
        detail = functional.pixel_unshuffle(maps[:, :DETAIL_CHANNELS], 2)
        return torch.cat([functional.avg_pool2d(maps, 2), detail], dim=1).permute(0, 2, 3, 1)

    def pictures_per_pass(self, picture: Image) -> int:
        return max(1, PIXELS_PER_PASS[self.tower.device.type] // picture[..., 0].size)

    def for_inference(self, device: torch.device) -> Self:
        prepare_image_tower(self.tower, device)
        return self.eval()
