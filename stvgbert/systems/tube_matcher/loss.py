"""The tube matcher's loss, which is the paper's equation 3."""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import sigmoid_focal_loss

from stvgbert.systems.tube_matcher.network import Outputs, masked_mean
from stvgbert.systems.tube_matcher.settings import MatcherSettings
from stvgbert.training.task import Batch

UNSTATED = -1
"""The gender label of a sentence that gives none."""
EPSILON_SECONDS = 1e-3
BOX_NOISE = 0.05
"""Box errors under this, in box sizes, count by their square."""


def equation_3(outputs: Outputs, batch: Batch, settings: MatcherSettings) -> dict[str, Tensor]:
    """Each weighted term (B,), and our own for the boxes.

    The match term is summed over a sentence's tubes. The others are for its first tube alone, and
    count only if that is a positive one.
    """
    positive, first, train = batch["positive"], batch["first_tubes"], settings.train
    if settings.focal_loss:
        # No alpha: negatives are drawn a few per sentence, so the classes are near balance.
        match = sigmoid_focal_loss(outputs.match, positive, alpha=-1)
    else:
        match = _cross_entropy(outputs.match, positive)
    box_mask, boundaries = batch["box_mask"][first], batch["boundary_offsets"]
    inside = box_mask & (boundaries >= 0).all(-1)
    frame = masked_mean(_cross_entropy(outputs.inside, inside.float()), box_mask)
    boundary = masked_mean(_iou_loss(outputs.boundary_offsets, boundaries.clamp(min=0)), inside)
    terms = {"frame": train.frame_weight * frame, "boundary": train.boundary_weight * boundary}
    if settings.gender_loss:
        terms["gender"] = train.gender_weight * functional.cross_entropy(
            outputs.gender, batch["gender"], ignore_index=UNSTATED, reduction="none"
        )
    if outputs.box_offsets is not None:
        errors = functional.smooth_l1_loss(
            outputs.box_offsets, batch["box_offsets"], reduction="none", beta=BOX_NOISE
        )
        terms["box"] = train.box_weight * masked_mean(errors.sum(-1), batch["has_box"])
    summed = match.new_zeros(len(first)).index_add(0, batch["sentence_index"], match)
    of_positives = {name: positive[first] * term for name, term in terms.items()}
    return {"match": train.match_weight * summed} | of_positives


def _cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")


def _iou_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """-ln IoU of two spans around the same moment, given as offsets (..., 2) to their ends."""
    shared, union = torch.minimum(predicted, true).sum(-1), torch.maximum(predicted, true).sum(-1)
    return -torch.log((shared + EPSILON_SECONDS) / (union + EPSILON_SECONDS))
