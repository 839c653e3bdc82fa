"""Between boxes and heatmap cells, and the Gaussian targets of section 3.5."""

import torch
from torch import Tensor

MIN_OVERLAP = 0.7
MIN_FOCUS_SIGMA = 0.4


def boxes_to_cells(boxes: Tensor, rows: int, columns: int) -> tuple[Tensor, Tensor, Tensor]:
    """Boxes (M, 4) as fractions of the picture -> centre cells, exact centres and sizes.

    Each is (M, 2), in cells. A cell's own centre lies at its number.
    """
    grid = boxes.new_tensor([columns, rows])
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 * grid
    cells = centres.clamp(min=0).minimum(grid - 1).long()
    return cells, centres - 0.5, (boxes[:, 2:] - boxes[:, :2]) * grid


def cells_to_boxes(centres: Tensor, sizes: Tensor, rows: int, columns: int) -> Tensor:
    """The inverse of `boxes_to_cells`."""
    corners = torch.cat([centres + 0.5 - sizes / 2, centres + 0.5 + sizes / 2], dim=-1)
    return (corners / sizes.new_tensor([columns, rows, columns, rows])).clamp(0, 1)


def focus_shares(boxes: Tensor, rows: int, columns: int) -> Tensor:
    """(M, rows, columns): each box's weight of 1, shared among the cells around its centre."""
    _, centres, sizes = boxes_to_cells(boxes, rows, columns)
    sigma = (sizes / 6).clamp(min=MIN_FOCUS_SIGMA)
    x = gaussian(columns, centres[:, 0], sigma[:, 0])
    weights = gaussian(rows, centres[:, 1], sigma[:, 1])[:, :, None] * x[:, None]
    return weights / weights.sum((1, 2), keepdim=True).clamp(min=1e-12)


def centre_heatmaps(cells: Tensor, sizes: Tensor, rows: int, columns: int) -> Tensor:
    """(M, rows, columns): 1 at each centre, falling off with the size of its box."""
    width, height = sizes.unbind(1)
    # CenterNet's Gaussian radius: how far a corner can move while the IoU stays at MIN_OVERLAP.
    linear_term = MIN_OVERLAP * (width + height)
    radius = (
        linear_term**2 + 4 * MIN_OVERLAP * (1 - MIN_OVERLAP) * width * height
    ).sqrt() - linear_term
    sigma = (2 * radius + 1) / 6
    x = gaussian(columns, cells[:, 0], sigma)
    return gaussian(rows, cells[:, 1], sigma)[:, :, None] * x[:, None]


def gaussian(length: int, peaks: Tensor, sigma: Tensor | float) -> Tensor:
    """(M, length): exactly 1 at each whole-numbered peak, which may lie outside the range."""
    offsets = torch.arange(length, device=peaks.device)[:, None] - peaks
    return torch.exp(-((offsets / sigma) ** 2) / 2).T
