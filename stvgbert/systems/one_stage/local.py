"""Our additions between ST-ViLBert and the two branches. The paper has neither."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

READINGS = 4
"""The sentence is summed up this many times, each with its own weights for the words."""
FOCUS_PRIOR_LOGIT = -4.0
MIN_DURATION_VARIANCE = 0.01
DOUBTFUL_LABELS, MAX_TEMPERATURE = 75, 3
"""With this many labels the temperature is 2, and with far more it is 1."""


class LocalLayer(nn.Module):
    """Mixes each cell with its neighbours in space and time, and gates it by the sentence."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.space = nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False)
        self.time = nn.Conv2d(width, width, (3, 1), padding=(1, 0), groups=width, bias=False)
        self.widen, self.narrow = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.gate = nn.Linear(READINGS * width, 4 * width)
        self.norm = nn.LayerNorm(width)

    def forward(self, visual: Tensor, frame_mask: Tensor, reading: Tensor, rows: int) -> Tensor:
        """visual (B, T, HW, C) in `rows` rows; `reading` (B, READINGS * C) is of the sentence."""
        maps = visual.flatten(0, 1).unflatten(1, (rows, -1)).permute(0, 3, 1, 2)
        mixed = visual + self.space(maps).permute(0, 2, 3, 1).reshape(visual.shape)
        mixed = mixed * frame_mask[..., None, None]
        mixed = mixed + self.time(mixed.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        gain, shift = self.gate(reading)[:, None, None].chunk(2, dim=3)
        gated = torch.addcmul(shift, self.widen(mixed), 1 + gain).relu_()
        return self.norm(visual + self.narrow(gated))


class LocalFusion(nn.Module):
    """STCD adds one message to a whole frame, and one to a cell at all times. Whether this cell
    shows what the sentence names, now, is a product of the two, which sums learn only slowly."""

    def __init__(self, width: int, text_width: int, layers: int) -> None:
        super().__init__()
        self.word_weights = nn.Linear(text_width, READINGS)
        self.word_values = nn.Linear(text_width, READINGS * width)
        self.norm = nn.LayerNorm(READINGS * width)
        self.looks = nn.Linear(READINGS * width, width)
        self.likeness_mark = nn.Parameter(torch.randn(width))
        self.layers = nn.ModuleList(LocalLayer(width) for _ in range(layers))

    def forward(
        self,
        embedded: Tensor,
        visual: Tensor,
        frame_mask: Tensor,
        text: Tensor,
        word_mask: Tensor,
        rows: int,
    ) -> tuple[Tensor, Tensor]:
        """From the clips before and after ST-ViLBert, both (B, T, HW, C), to F_tv and likeness.

        Likeness (B, T, HW) is each cell's log share of its frame, by one dot product with the
        sentence. So plain a layer must go by looks. The deeper ones can mostly tell the target by
        its action, and alone would never learn the colours.
        """
        weights = self.word_weights(text).masked_fill(~word_mask[..., None], -math.inf).softmax(1)
        values = self.word_values(text).unflatten(2, (READINGS, -1))
        reading = self.norm((weights[..., None] * values).sum(1).flatten(1))
        products = embedded.flatten(1, 2) @ self.looks(reading)[..., None]
        likeness = (products.view(embedded.shape[:3]) / embedded.shape[3] ** 0.5).float()
        likeness = likeness.log_softmax(2)
        visual = visual + ((likeness[..., None] / 2).exp() * self.likeness_mark).to(visual.dtype)
        for layer in self.layers:
            visual = layer(visual, frame_mask, reading, rows)
        return visual, likeness


class Focus(nn.Module):
    """Scores each cell for "the target is here, and doing it now".

    The scores compete with a fixed 0 for "not in this frame", so their log-sum-exp is the logit
    that the frame lies in the span.
    """

    durations: Tensor
    """The mean and the standard deviation of the training spans' log lengths, in samples."""
    temperature: Tensor
    """Divides the log scores of spans. A network that had few labels is too sure of itself."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("durations", torch.ones(2))
        self.register_buffer("temperature", torch.ones(()))
        self.score = nn.Linear(width, 1)
        self.inside_mark = nn.Parameter(torch.randn(width))
        nn.init.constant_(self.score.bias, FOCUS_PRIOR_LOGIT)

    def calibrate(self, lengths: Sequence[int]) -> None:
        logs = torch.tensor(lengths).log()
        # A few labels may agree by chance, so the variance is raised by a share that fades.
        variance = logs.var(correction=0) + MIN_DURATION_VARIANCE + 1 / len(logs)
        self.durations = torch.stack([logs.mean(), variance.sqrt()])
        self.temperature.fill_(min(1 + DOUBTFUL_LABELS / len(logs), MAX_TEMPERATURE))

    def forward(self, visual: Tensor, likeness: Tensor | None) -> tuple[Tensor, Tensor]:
        """(B, T, HW, C) -> the scores (B, T, HW), and each frame pooled by them (B, T, C).

        In the paper's plain mean, a small person is lost among the other cells.
        """
        scores = self.score(visual)[..., 0].float()
        if likeness is not None:
            scores = scores + likeness + math.log(scores.shape[2])
        pooled = (scores.softmax(2).to(visual.dtype)[..., None] * visual).sum(2)
        inside = scores.logsumexp(2, keepdim=True).sigmoid().to(pooled.dtype)
        return scores, pooled + inside * self.inside_mark


def motion(maps: Tensor, frame_mask: Tensor) -> Tensor:
    """How much each feature of (B, T, ...) differs from the frames on either side, on average."""
    paired = frame_mask[:, 1:].to(maps.dtype)
    neighbours = functional.pad(paired, (1, 0)) + functional.pad(paired, (0, 1))
    steps = maps.flatten(2).diff(dim=1).abs() * paired[..., None]
    steps = functional.pad(steps, (0, 0, 1, 1))
    return ((steps[:, 1:] + steps[:, :-1]) / neighbours.clamp(min=1)[..., None]).view_as(maps)
