"""Any transformers object detector, kept to one class."""

from collections.abc import Sequence
from typing import Any

import torch
from torchvision.ops import clip_boxes_to_image, nms, remove_small_boxes

from stvgbert.errors import StvgbertError
from stvgbert.nn.device import pick_device, pick_dtype
from stvgbert.nn.hub import from_pretrained
from stvgbert.proposals.detectors.detection import Detections
from stvgbert.proposals.settings import ProposalSettings
from stvgbert.tube import Image

PICTURES_AT_ONCE = {"cpu": 1, "cuda": 16}
MIN_SIDE = 2


def load_pretrained(auto_class: str, name: str) -> tuple[Any, Any]:
    """A transformers model, in the device's fastest format, and its image processor."""
    model, device = from_pretrained(auto_class, name), pick_device()
    processor = from_pretrained("AutoImageProcessor", name)
    return model.to(device, pick_dtype(device), memory_format=torch.channels_last), processor


class PretrainedDetector:
    def __init__(self, settings: ProposalSettings) -> None:
        self.settings = settings
        self.model, self.processor = load_pretrained(
            "AutoModelForObjectDetection", settings.detector
        )
        self.pictures_at_once = PICTURES_AT_ONCE[self.model.device.type]
        labels = {name.lower(): number for number, name in self.model.config.id2label.items()}
        if settings.label.lower() not in labels:
            raise StvgbertError(
                f"{settings.detector} has no class {settings.label!r}. "
                f"Set the label to one of: {', '.join(sorted(labels)[:100])}."
            )
        self.label = labels[settings.label.lower()]
        if box_head := getattr(self.model, "bbox_predictor", None):
            # bf16 would round a box's sides to about a 256th of the picture.
            box_head.float().register_forward_pre_hook(lambda _, inputs: inputs[0].float())

    @torch.inference_mode()
    def __call__(self, pictures: Sequence[Image]) -> list[Detections]:
        size = pictures[0].shape[:2]
        # Only a model that is built for one size has its pictures resized again.
        fixed_size = bool(self.processor.size.get("height"))
        pixels = self.processor(
            list(pictures),
            do_resize=fixed_size,
            input_data_format="channels_last",
            return_tensors="pt",
        ).pixel_values
        outputs = self.model(
            pixels.to(self.model.device, self.model.dtype, memory_format=torch.channels_last)
        )
        outputs.logits, outputs.pred_boxes = outputs.logits.float(), outputs.pred_boxes.float()
        found = self.processor.post_process_object_detection(
            outputs, self.settings.confidence, [size] * len(pictures)
        )
        return [self._keep(objects, size) for objects in found]

    def _keep(self, objects: dict[str, torch.Tensor], size: tuple[int, ...]) -> Detections:
        wanted = objects["labels"] == self.label
        boxes = clip_boxes_to_image(objects["boxes"][wanted], size).cpu().double()
        scores = objects["scores"][wanted].cpu().double()
        kept = remove_small_boxes(boxes, MIN_SIDE)
        kept = kept[nms(boxes[kept], scores[kept], self.settings.nms_iou)]
        return Detections(boxes[kept].numpy(), scores[kept].numpy())
