"""An image-text encoder of the SigLIP or CLIP family, for crops and captions."""

import inspect
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch.nn import functional

from stvgbert.errors import StvgbertError
from stvgbert.index.crops import NARROW_ASPECT
from stvgbert.nn.device import one_thread_on_apple_gpu, pick_device, pick_dtype
from stvgbert.nn.hub import from_pretrained
from stvgbert.nn.towers import prepare_image_tower
from stvgbert.tube import Image
from stvgbert.vectors import Vectors

AT_ONCE = {"cpu": 4, "cuda": 64, "mps": 16}
"""On a CPU, small batches keep the activations in its cache."""
NEEDED_PARTS = ("vision_model", "get_image_features", "get_text_features", "logit_scale")


class ImageTextEncoder:
    @one_thread_on_apple_gpu()
    def __init__(self, name: str) -> None:
        self.device = pick_device()
        self.model = from_pretrained("AutoModel", name)
        is_detector = self.model.config.model_type.startswith("owl")
        if is_detector or not all(hasattr(self.model, part) for part in NEEDED_PARTS):
            raise StvgbertError(
                f"{name} is not a SigLIP or CLIP-family model. Set `encoder` to one, such as "
                "google/siglip-base-patch16-224."
            )
        self.scale = float(self.model.logit_scale.detach().exp())
        self.dtype = pick_dtype(self.device)
        # The image tower waits for the first crop, since embedding texts does not need it.
        for part in self.model.children():
            if part is not self.model.vision_model:
                part.to(self.device, self.dtype)
        self.tokenizer = from_pretrained("AutoTokenizer", name)
        self.processor = from_pretrained("AutoImageProcessor", name)
        self.at_once = AT_ONCE[self.device.type]
        options = inspect.signature(self.model.get_image_features).parameters
        self.takes_any_size = "interpolate_pos_encoding" in options

    @one_thread_on_apple_gpu()
    @torch.inference_mode()
    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        """Scaled, so that the dot product with a crop's embedding is a logit."""
        # SigLIP was trained on padded texts with no mask, and reads its last place. CLIP looks
        # only backwards from its end token, so the padding changes nothing for it.
        length = self.model.config.text_config.max_position_embeddings
        ids = self.tokenizer(
            list(texts),
            padding="max_length",
            truncation=True,
            max_length=length,
            return_tensors="pt",
        ).input_ids.to(self.device)
        parts = [self.model.get_text_features(part) for part in ids.split(4 * self.at_once)]
        return self.scale * np.concatenate([_unit(part) for part in parts])

    @one_thread_on_apple_gpu()
    @torch.inference_mode()
    def embed_crops(self, crops: Sequence[Image]) -> Vectors:
        """Of unit length."""
        prepare_image_tower(self.model.vision_model, self.device)
        by_size: dict[tuple[int, int], list[int]] = {}
        for index, crop in enumerate(crops):
            by_size.setdefault(self._input_size(crop), []).append(index)
        found: dict[int, Vectors] = {}
        for size, indices in by_size.items():
            for first in range(0, len(indices), self.at_once):
                batch = indices[first : first + self.at_once]
                found |= zip(batch, self._embed([crops[i] for i in batch], size), strict=True)
        return np.array([found[index] for index in range(len(crops))])

    def _input_size(self, crop: Image) -> tuple[int, int]:
        """Width and height."""
        vision = self.model.config.vision_config
        side = getattr(vision, "image_size", 224)
        if self.takes_any_size and crop.shape[1] < NARROW_ASPECT * crop.shape[0]:
            return max(1, side // vision.patch_size // 2) * vision.patch_size, side
        return side, side

    def _embed(self, crops: list[Image], size: tuple[int, int]) -> Vectors:
        resized = [
            cv2.resize(
                c, size, interpolation=cv2.INTER_AREA if len(c) > size[1] else cv2.INTER_CUBIC
            )
            for c in crops
        ]
        as_they_are = {"do_resize": False, "do_center_crop": False} if self.takes_any_size else {}
        inputs = self.processor(resized, return_tensors="pt", **as_they_are)
        options = {"interpolate_pos_encoding": True} if size[0] != size[1] else {}
        return _unit(self.model.get_image_features(**inputs.to(self.device, self.dtype), **options))


def _unit(output: Any) -> Vectors:
    return np.asarray(functional.normalize(output.pooler_output.float(), dim=-1).cpu())
