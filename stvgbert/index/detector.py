"""OWL-ViT (Minderer et al., 2022), with its two towers run apart.

A box's logit for a text is the dot product of their vectors, so pictures are analysed once,
before any sentence is known.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stvgbert.errors import StvgbertError
from stvgbert.nn.device import one_thread_on_apple_gpu, pick_device
from stvgbert.nn.hub import from_pretrained
from stvgbert.nn.towers import prepare_image_tower
from stvgbert.tube import Boxes, Image, clip_boxes
from stvgbert.vectors import Vectors

HEIGHT_TRIM = 0.97
"""The model's boxes run a little tall."""


class OpenDetector:
    @one_thread_on_apple_gpu()
    def __init__(self, name: str, patch_share: float) -> None:
        if from_pretrained("AutoConfig", name).model_type != "owlvit":
            raise StvgbertError(
                f"{name} is not an OWL-ViT model. Set `detector` to one, such as "
                "google/owlvit-base-patch32."
            )
        self.device = pick_device()
        self.tokenizer = from_pretrained("CLIPTokenizer", name)
        self.model = from_pretrained("OwlViTForObjectDetection", name).to(self.device)
        self.side: int = self.model.num_patches_width
        self.patches = patch_share * self.side**2
        self.box_bias = self.model.compute_box_bias(self.side, self.side).to(self.device)
        processor = from_pretrained("AutoImageProcessor", name)
        self.mean, self.std = 255 * torch.tensor([processor.image_mean, processor.image_std])

    @cached_property
    def tower(self) -> Any:
        """The image tower, prepared on first use, since embedding texts does not need it.

        The heads stay in fp32, as bf16 would round a box's sides to several pixels.
        """
        prepare_image_tower(self.model.owlvit.vision_model, self.device)
        return self.model.owlvit.vision_model

    @one_thread_on_apple_gpu()
    @torch.inference_mode()
    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        """The text tower reads 16 tokens, so give it phrases and not sentences."""
        limit = self.model.config.text_config.max_position_embeddings
        tokens = self.tokenizer(
            list(texts), padding=True, truncation=True, max_length=limit, return_tensors="pt"
        )
        pooled = self.model.owlvit.text_model(**tokens.to(self.device)).pooler_output
        directions = functional.normalize(self.model.owlvit.text_projection(pooled), dim=-1)
        return np.asarray(functional.pad(directions, (0, 1), value=1).cpu())

    @one_thread_on_apple_gpu()
    @torch.inference_mode()
    def detect(self, picture: Image) -> tuple[Boxes, Vectors]:
        """One box, in the picture's pixels, and one vector for every patch."""
        height, width = picture.shape[:2]
        columns = int(np.clip(round((self.patches * width / height) ** 0.5), 1, self.side))
        rows = int(np.clip(round(self.patches / columns), 1, self.side))
        features = self._features(picture, rows, columns)
        centred = self.model.box_head(features) + self._corner(self.box_bias, rows, columns)
        centres, sizes = np.split(centred.sigmoid().cpu().double().numpy(), 2, axis=1)
        halves = sizes * [1, HEIGHT_TRIM] / 2
        boxes = np.hstack([centres - halves, centres + halves])
        boxes *= self.side * np.tile([width / columns, height / rows], 2)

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
        pixels = ((pixels - self.mean) / self.std).to(positions)
        # The patches do not overlap, so their convolution is one matrix product, which is faster.
        squares = pixels.view(rows, embeddings.patch_size, columns, embeddings.patch_size, 3)
        squares = squares.permute(0, 2, 4, 1, 3).reshape(rows * columns, -1)
        patches = functional.linear(squares, embeddings.patch_embedding.weight.flatten(1))
        summary = embeddings.class_embedding + positions[:1]
        tokens = torch.cat([summary, patches + self._corner(positions[1:], rows, columns)])
        hidden = self.tower.encoder(self.tower.pre_layernorm(tokens[None])).last_hidden_state[0]
        hidden = self.tower.post_layernorm(hidden).float()
        features: Tensor = self.model.layer_norm(hidden[1:] * hidden[:1])
        return features

    def _corner(self, per_patch: Tensor, rows: int, columns: int) -> Tensor:
        return per_patch.view(self.side, self.side, -1)[:rows, :columns].flatten(0, 1)
