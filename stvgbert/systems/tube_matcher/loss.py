"""The paper's equation 3."""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import sigmoid_focal_loss

from stvgbert.systems.tube_matcher.network import Outputs
from stvgbert.systems.tube_matcher.settings import MatcherSettings
from stvgbert.training.task import Batch

UNSTATED = -1
"""The gender label of a sentence that gives none."""
LEAST_SECONDS = 1e-3


def equation_3(outputs: Outputs, batch: Batch, settings: MatcherSettings) -> dict[str, Tensor]:
    """Each weighted term (B,), summed over the tubes that a sentence is paired with."""
    positive, real, train = batch["positive"], batch["real"], settings.train
    inside = real & (batch["reach"] >= 0).all(-1)
    if settings.focal_loss:
        # No alpha: negatives are drawn a few per sentence, so the classes are near balance.
        match = sigmoid_focal_loss(outputs.match, positive, alpha=-1)
    else:
        match = _cross_entropy(outputs.match, positive)
    frame = _mean(_cross_entropy(outputs.inside, inside.float()), real)
    boundary = _mean(_iou_loss(outputs.reach, batch["reach"].clamp(min=0)), inside)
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
    return {name: zeros.index_add(0, batch["owners"], term) for name, term in terms.items()}


def _cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")


def _iou_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """-ln IoU of two spans around the same moment, each given by its reach (..., 2)."""
    shared, union = torch.minimum(predicted, true).sum(-1), torch.maximum(predicted, true).sum(-1)
    return -torch.log((shared + LEAST_SECONDS) / (union + LEAST_SECONDS))


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum(1) / counted.sum(1).clamp(min=1)
