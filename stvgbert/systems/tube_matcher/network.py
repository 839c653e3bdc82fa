"""The matcher: language, vision and cross-modality encoders, and the heads (section 2.3)."""

from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from stvgbert.nn.saving import read_settings, read_weights, write_config, write_weights
from stvgbert.nn.text import TextEncoder
from stvgbert.nn.transformer import Attention, EncoderLayer
from stvgbert.systems.tube_matcher.inputs import (
    GEOMETRY,
    PairInputs,
    SentenceInputs,
    TubeInputs,
    geometry,
)
from stvgbert.systems.tube_matcher.sentences import SIMILARITIES
from stvgbert.systems.tube_matcher.settings import SYSTEM, ModelSettings, SavedConfig
from stvgbert.systems.tube_matcher.tubes import COLOUR, COLOUR_SHARES, MOTION

GENDERS = ("male", "female")
BOX_UNIT = 0.25
"""About the size of a box offset, so that the head's outputs are about 1."""

Rows = Tensor | slice
ALL = slice(None)


class Outputs(NamedTuple):
    """For P pairs of a tube and a sentence, of which Q are `detailed`."""

    match: Tensor
    """The paper's GL: logits (P,) that the tube matches the sentence."""
    gender: Tensor
    """The paper's GE: gender logits (Q, 2), from the tube alone."""
    inside: Tensor
    """The paper's C: logits (Q, T) that a box lies in the described span."""
    boundary_offsets: Tensor
    """The paper's R: seconds (Q, T, 2) from each box back to the span's start and on to its end."""
    box_offsets: Tensor | None
    """(Q, T, 4) from each box to the label's, as in R-CNN."""


class CrossLayer(nn.Module):
    """LXMERT's cross-modality layer: each side attends to the other, and then to itself."""

    def __init__(self, model: ModelSettings) -> None:
        super().__init__()
        self.across = Attention(model.width, model.heads, model.dropout)
        self.words, self.boxes = _layer(model), _layer(model)

    def forward(
        self, words: Tensor, word_mask: Tensor, boxes: Tensor, box_mask: Tensor, rows: Rows | None
    ) -> tuple[Tensor, Tensor]:
        """With `rows`, it computes only what the heads read: the first word, and those tubes."""
        informed = self.across(words, boxes, box_mask)
        first_only, rows = rows is not None, ALL if rows is None else rows
        boxes = self.across(boxes[rows], words[rows], word_mask[rows])
        return self.words(informed, word_mask, first_only), self.boxes(boxes, box_mask[rows])


class Matcher(nn.Module):
    def __init__(self, config: SavedConfig) -> None:
        super().__init__()
        model, text = config.model, config.text
        self.config = config
        self.activation_checkpointing = False
        self.language = TextEncoder(text, model.dropout) if text else nn.Identity()
        self.embed_words = _embedding(text.width if text else config.feature_width, model.width)
        self.embed_features = _embedding(config.feature_width, model.width)
        attributes = GEOMETRY + config.colour_features * COLOUR_SHARES + config.motion_width
        self.embed_facts = _embedding(attributes, model.width)
        if config.colour_features:
            self.embed_agreement = nn.Linear(2, model.width, bias=False)
        self.vision = nn.ModuleList(_layer(model) for _ in range(model.vision_layers))
        self.cross = nn.ModuleList(CrossLayer(model) for _ in range(model.cross_layers))
        self.match, self.gender, self.inside, self.reach = (
            _head(model.width, outputs) for outputs in (1, len(GENDERS), 1, 2)
        )
        self.refine = _head(model.width, 4, start_at_zero=True) if config.knows_boxes else None
        if not text:
            self.embed_similarities = nn.Linear(SIMILARITIES, model.width, bias=False)
            # These go straight into the match, so that training starts from the encoder's choice.
            self.similarity_weights = nn.Parameter(torch.ones(SIMILARITIES))

    def encode_sentences(self, sentences: SentenceInputs) -> Tensor:
        """The language encoder: -> (B, N, C)."""
        tokens = sentences.tokens
        is_encoded = tokens.is_floating_point()
        return self.embed_words(
            tokens if is_encoded else self.language(tokens, sentences.word_mask)
        )

    def encode_tubes(self, tubes: TubeInputs) -> Tensor:
        """The vision encoder: -> (P, T, C)."""
        colours = [2 * tubes.steps[..., COLOUR]] if self.config.colour_features else []
        motion = tubes.steps[..., MOTION][..., : self.config.motion_width]
        attributes = torch.cat([geometry(tubes), *colours, motion], -1)
        features = functional.layer_norm(tubes.features.float(), tubes.features.shape[1:])
        boxes = self.embed_facts(attributes)
        seen = self.embed_features(features).to(boxes.dtype)
        boxes = boxes.index_put((tubes.box_mask,), boxes[tubes.box_mask] + seen) / 2
        for layer in self.vision:
            boxes = layer(boxes, tubes.box_mask)
        return boxes

    def compare(
        self,
        words: Tensor,
        sentences: SentenceInputs,
        boxes: Tensor,
        tubes: TubeInputs,
        pairs: PairInputs,
        detailed: Rows = ALL,
    ) -> Outputs:
        """The cross-modality encoder and the heads, on the outputs of the two other encoders."""
        words = words.index_select(0, pairs.sentence_index)
        word_mask, box_mask = sentences.word_mask[pairs.sentence_index], tubes.box_mask
        gender = self.gender(masked_mean(boxes[detailed], box_mask[detailed, :, None]))
        if self.config.colour_features:
            # Each box is told how much of the subject's colour it shows, because attention alone
            # needs thousands of sentences to learn which word goes with which colour.
            colours = 2 * tubes.steps[..., COLOUR].unflatten(2, (2, -1))
            named = sentences.subject_colour[pairs.sentence_index, None]
            boxes = boxes + self.embed_agreement((colours * named).sum(-1))
        prior: Tensor | float = 0.0
        if not self.config.text:
            boxes = boxes + self.embed_similarities(pairs.similarities)
            similarities = masked_mean(pairs.similarities, box_mask[..., None])
            prior = (similarities * self.similarity_weights).sum(1)
        recompute = self.activation_checkpointing and torch.is_grad_enabled()
        for layer in self.cross:
            pair = (
                words,
                word_mask,
                boxes,
                box_mask,
                detailed if layer is self.cross[-1] else None,
            )
            words, boxes = (
                checkpoint(layer, *pair, use_reentrant=False) if recompute else layer(*pair)
            )
        return Outputs(
            self.match(words[:, 0])[:, 0].float() + prior,
            gender.float(),
            self.inside(boxes)[..., 0].float(),
            functional.softplus(self.reach(boxes).float()),
            BOX_UNIT * self.refine(boxes).float() if self.refine else None,
        )

    def forward(
        self, sentences: SentenceInputs, tubes: TubeInputs, pairs: PairInputs, detailed: Rows
    ) -> Outputs:
        words, boxes = self.encode_sentences(sentences), self.encode_tubes(tubes)
        return self.compare(words, sentences, boxes, tubes, pairs, detailed)

    def set_inference(self, **switches: bool) -> None:
        inference = self.config.inference.model_copy(update=switches)
        self.config = self.config.model_copy(update={"inference": inference})

    def save(self, folder: Path) -> None:
        write_config(folder, SYSTEM, self.config)
        write_weights(folder, self)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with torch.device("meta"):
            network = cls(read_settings(folder, SYSTEM, SavedConfig))
        read_weights(folder, network)
        return network


def _layer(model: ModelSettings) -> EncoderLayer:
    return EncoderLayer(model.width, model.heads, model.feed_forward, model.dropout)


def _embedding(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.LayerNorm(width))


def _head(width: int, outputs: int, start_at_zero: bool = False) -> nn.Module:
    hidden, last = nn.Linear(width, width), nn.Linear(width, outputs)
    for parameter in last.parameters() if start_at_zero else ():
        nn.init.zeros_(parameter)
    return nn.Sequential(hidden, nn.GELU(), last)


def masked_mean(values: Tensor, counted: Tensor) -> Tensor:
    """Over each tube's boxes, which are the second dimension."""
    return (values * counted).sum(1) / counted.sum(1).clamp(min=1)
