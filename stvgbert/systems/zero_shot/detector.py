"""OWL-ViT (Minderer et al., 2022), with its two towers run apart.

A box's logit for a text is the dot product of their vectors, so pictures are looked at once,
before any sentence is known.
"""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_convert
from transformers import CLIPTokenizer

from stvgbert.errors import StvgbertError
from stvgbert.files import read_json
from stvgbert.nn.hub import model_folder
from stvgbert.nn.saving import CONFIG, reading_model
from stvgbert.proposals.pretrained import load_pretrained
from stvgbert.tube import Boxes, Image, clip_boxes

Vectors = NDArray[np.float32]
"""(N, D), for boxes or for texts: `boxes @ texts.T` gives logits."""
HEIGHT_TRIM = 0.97
"""The model's boxes run a little tall."""


class OpenDetector:
    def __init__(self, name: str, patch_share: float) -> None:
        folder = model_folder(name)
        with reading_model(folder):
            if read_json(folder / CONFIG).get("model_type") != "owlvit":
                raise StvgbertError(
                    f"{name} is not an OWL-ViT model. Set `detector` to one, such as "
                    "google/owlvit-base-patch32."
                )
            self.tokenizer = CLIPTokenizer.from_pretrained(folder)
        self.model, processor = load_pretrained("OwlViTForObjectDetection", name)
        self.device, fastest = self.model.device, self.model.dtype
        # Only the image tower stays in bf16, which would round a box's sides to several pixels.
        self.tower = self.model.float().owlvit.vision_model.to(fastest)
        self.side: int = self.model.num_patches_width
        self.short_side = max(1, round(self.side * patch_share))
        self.box_bias = self.model.compute_box_bias(self.side, self.side).to(self.device)
        self.mean, self.std = 255 * torch.tensor([processor.image_mean, processor.image_std])

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> Vectors:
        """The text tower reads 16 tokens, so give it phrases and not sentences."""
        limit = self.model.config.text_config.max_position_embeddings
        tokens = self.tokenizer(
            list(texts), padding=True, truncation=True, max_length=limit, return_tensors="pt"
        )
        pooled = self.model.owlvit.text_model(**tokens.to(self.device)).pooler_output
        directions = functional.normalize(self.model.owlvit.text_projection(pooled), dim=-1)
        return np.asarray(functional.pad(directions, (0, 1), value=1).cpu())

    @torch.inference_mode()
    def look(self, picture: Image) -> tuple[Boxes, Vectors]:
        """One box, in the picture's pixels, and one vector for every patch."""
        height, width = picture.shape[:2]
        rows, columns = self.short_side, self.side
        if height > width:
            rows, columns = columns, rows
        features = self._features(picture, rows, columns)
        centred = self.model.box_head(features) + self._corner(self.box_bias, rows, columns)
        sized = centred.sigmoid().cpu().double() * torch.tensor([1, 1, 1, HEIGHT_TRIM])
        corners = box_convert(sized, "cxcywh", "xyxy").numpy()
        boxes = corners * self.side * np.tile([width / columns, height / rows], 2)

        head = self.model.class_head
        directions = functional.normalize(head.dense0(features), dim=-1)
        scale = functional.elu(head.logit_scale(features)) + 1
        vectors = scale * torch.cat([directions, head.logit_shift(features)], dim=-1)
        return clip_boxes(boxes, width, height), np.asarray(vectors.cpu())

    def _features(self, picture: Image, rows: int, columns: int) -> Tensor:
        """(rows * columns, C).

        The picture fills the top left of the model's square and the other patches are never
        computed. That gives tighter boxes than interpolating the position embeddings.
        """
        embeddings = self.tower.embeddings
        size = columns * embeddings.patch_size, rows * embeddings.patch_size
        method = cv2.INTER_AREA if size[0] < picture.shape[1] else cv2.INTER_CUBIC
        pixels = torch.from_numpy(cv2.resize(picture, size, interpolation=method))
        positions = embeddings.position_embedding.weight
        pixels = ((pixels - self.mean) / self.std).to(positions).permute(2, 0, 1)
        patches = embeddings.patch_embedding(pixels[None])[0].flatten(1).T
        summary = embeddings.class_embedding + positions[:1]
        tokens = torch.cat([summary, patches + self._corner(positions[1:], rows, columns)])
        hidden = self.tower.encoder(self.tower.pre_layernorm(tokens[None])).last_hidden_state[0]
        hidden = self.tower.post_layernorm(hidden).float()
        features: Tensor = self.model.layer_norm(hidden[1:] * hidden[:1])
        return features

    def _corner(self, per_patch: Tensor, rows: int, columns: int) -> Tensor:
        return per_patch.view(self.side, self.side, -1)[:rows, :columns].flatten(0, 1)
