"""STVGBert's loss, which is the paper's equation 1 and a term for our focus scores."""

import torch
from torch import Tensor
from torch.nn import functional

from stvgbert.systems.one_stage.network import Outputs
from stvgbert.systems.one_stage.settings import FitSettings
from stvgbert.systems.one_stage.targets import centre_heatmaps, focus_shares, gaussian
from stvgbert.training.task import Batch

FOCUS, PENALTY_REDUCTION = 2, 4


def focal_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """CenterNet's focal loss at each place: negatives near a peak are penalised less."""
    probability = logits.sigmoid()
    positive = (1 - probability) ** FOCUS * functional.logsigmoid(logits)
    negative = probability**FOCUS * functional.logsigmoid(-logits)
    return -torch.where(targets == 1, positive, (1 - targets) ** PENALTY_REDUCTION * negative)


def equation_1(outputs: Outputs, batch: Batch, settings: FitSettings) -> dict[str, Tensor]:
    """The weighted terms by name, each of shape (B,)."""
    losses = {}
    if outputs.boundaries is not None:
        weights = {"start": settings.start_weight, "end": settings.end_weight}
        for side, (name, weight) in enumerate(weights.items()):
            logits = outputs.boundaries[..., side]
            target = gaussian(logits.shape[1], batch["span"][:, side], settings.boundary_sigma)
            losses[name] = weight * (focal_loss(logits, target) * batch["frame_mask"]).sum(1)
    if outputs.heatmaps is not None and outputs.sizes is not None:
        target = centre_heatmaps(batch["cells"], batch["sizes"], *outputs.heatmaps.shape[1:])
        centre = focal_loss(outputs.heatmaps, target).sum((1, 2))
        errors = (outputs.sizes - batch["sizes"][:, None]).abs()
        if outputs.offsets is not None:
            errors += (batch["probes"] + outputs.offsets - batch["centres"][:, None]).abs()
        size = errors.sum(2).mean(1)
        losses["centre"] = settings.centre_weight * _per_clip(centre, batch)
        losses["size"] = settings.size_weight * _per_clip(size, batch)
    if outputs.focus is not None:
        losses["focus"] = settings.focus_weight * _focus(outputs, batch)
    return losses


def _focus(outputs: Outputs, batch: Batch) -> Tensor:
    """The mean over a clip's frames of two cross-entropies: for when, and for where.

    A variant without one branch does without that part, and so never sees that kind of label.
    """
    assert outputs.focus is not None
    scores, frame_mask = outputs.focus.flatten(2), batch["frame_mask"]
    losses = scores.new_zeros(frame_mask.shape)
    if outputs.boundaries is not None:
        frames = torch.arange(scores.shape[1], device=scores.device)
        inside = (frames >= batch["span"][:, :1]) & (frames <= batch["span"][:, 1:])
        losses = functional.binary_cross_entropy_with_logits(
            scores.logsumexp(2), inside.float(), reduction="none"
        )
    if outputs.heatmaps is not None:
        shares = focus_shares(batch["true_boxes"], *outputs.focus.shape[2:]).flatten(1)
        predicted = scores.log_softmax(2)
        if outputs.likeness is not None:
            predicted = (predicted + outputs.likeness) / 2
        where = -(shares * predicted[batch["true_box_mask"]]).sum(1)
        losses = losses + torch.zeros_like(losses).masked_scatter(batch["true_box_mask"], where)
    return (losses * frame_mask).sum(1) / frame_mask.sum(1)


def _per_clip(of_frames: Tensor, batch: Batch) -> Tensor:
    """Sum the M box frames' losses by clip, scaled to equation 1's 1/T sum over all true frames."""
    placed = of_frames.new_zeros(batch["box_frame_mask"].shape).masked_scatter(
        batch["box_frame_mask"], of_frames
    )
    return placed.sum(1) * batch["box_weight"]
