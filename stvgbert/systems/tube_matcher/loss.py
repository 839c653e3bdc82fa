"""The tube matcher's loss, which is the paper's equation 3."""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import sigmoid_focal_loss

from stvgbert.systems.tube_matcher.network import Outputs
from stvgbert.systems.tube_matcher.settings import MatcherSettings
from stvgbert.training.task import Batch

UNSTATED = -1
"""The gender label of a sentence that gives none."""
EPSILON_SECONDS = 1e-3


def equation_3(outputs: Outputs, batch: Batch, settings: MatcherSettings) -> dict[str, Tensor]:
    """Each weighted term (B,), summed over the tubes that a sentence is paired with."""
    positive, box_mask, train = batch["positive"], batch["box_mask"], settings.train
    inside = box_mask & (batch["boundary_offsets"] >= 0).all(-1)
    if settings.focal_loss:
        # No alpha: negatives are drawn a few per sentence, so the classes are near balance.
        match = sigmoid_focal_loss(outputs.match, positive, alpha=-1)
    else:
        match = _cross_entropy(outputs.match, positive)
    frame = _mean(_cross_entropy(outputs.inside, inside.float()), box_mask)
    boundary = _mean(
        _iou_loss(outputs.boundary_offsets, batch["boundary_offsets"].clamp(min=0)), inside
    )
    terms = {
        "match": train.match_weight * match,
        "frame": train.frame_weight * positive * frame,
        "boundary": train.boundary_weight * positive * boundary,
    }
    if settings.gender_loss:
        gender = functional.cross_entropy(
            outputs.gender, batch["gender"], ignore_index=UNSTATED, reduction="none"
        )
        terms["gender"] = train.gender_weight * positive * gender
    zeros = match.new_zeros(len(batch["ids"]))
    return {name: zeros.index_add(0, batch["sentence_index"], term) for name, term in terms.items()}


def _cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")


def _iou_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """-ln IoU of two spans around the same moment, given as offsets (..., 2) to their ends."""
    shared, union = torch.minimum(predicted, true).sum(-1), torch.maximum(predicted, true).sum(-1)
    return -torch.log((shared + EPSILON_SECONDS) / (union + EPSILON_SECONDS))


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum(1) / counted.sum(1).clamp(min=1)
