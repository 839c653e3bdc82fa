"""The matcher: language, vision and cross-modality encoders, and four heads (section 2.3)."""

from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from stvgbert.nn.saving import read_settings, read_weights, write_config, write_weights
from stvgbert.nn.text import TextEncoder
from stvgbert.nn.transformer import Attention, EncoderLayer
from stvgbert.systems.tube_matcher.inputs import COLOUR_SHARES, GEOMETRY, SentenceInputs, TubeInputs
from stvgbert.systems.tube_matcher.settings import SYSTEM, ModelSettings, SavedConfig

GENDERS = ("male", "female")


class Outputs(NamedTuple):
    """For P pairs of a tube and a sentence."""

    match: Tensor
    """The paper's GL: logits (P,) that the tube matches the sentence."""
    gender: Tensor
    """The paper's GE: gender logits (P, 2), from the tube alone."""
    inside: Tensor
    """The paper's C: logits (P, T) that a box lies in the described span."""
    boundary_offsets: Tensor
    """The paper's R: seconds (P, T, 2) from each box back to the span's start and on to its end."""


class CrossLayer(nn.Module):
    """LXMERT's cross-modality layer: each side attends to the other, and then to itself."""

    def __init__(self, model: ModelSettings) -> None:
        super().__init__()
        self.across = Attention(model.width, model.heads, model.dropout)
        self.words, self.boxes = _layer(model), _layer(model)

    def forward(
        self, words: Tensor, word_mask: Tensor, boxes: Tensor, box_mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        words, boxes = self.across(words, boxes, box_mask), self.across(boxes, words, word_mask)
        return self.words(words, word_mask), self.boxes(boxes, box_mask)


class Matcher(nn.Module):
    def __init__(self, config: SavedConfig) -> None:
        super().__init__()
        model = config.model
        self.config = config
        self.activation_checkpointing = False
        self.language = TextEncoder(config.text, model.dropout)
        self.embed_words = _embedding(config.text.width, model.width)
        self.embed_features = _embedding(config.feature_width, model.width)
        self.embed_facts = _embedding(GEOMETRY + COLOUR_SHARES, model.width)
        self.embed_agreement = nn.Linear(2, model.width, bias=False)
        self.vision = nn.ModuleList(_layer(model) for _ in range(model.vision_layers))
        self.cross = nn.ModuleList(CrossLayer(model) for _ in range(model.cross_layers))
        self.match, self.gender, self.inside, self.reach = (
            _head(model.width, outputs) for outputs in (1, len(GENDERS), 1, 2)
        )

    def encode_sentences(self, sentences: SentenceInputs) -> Tensor:
        """The language encoder: -> (B, N, C)."""
        return self.embed_words(self.language(sentences.ids, sentences.word_mask))

    def encode_tubes(self, tubes: TubeInputs) -> Tensor:
        """The vision encoder: -> (P, T, C)."""
        features = functional.layer_norm(tubes.features.float(), tubes.features.shape[1:])
        boxes = self.embed_facts(tubes.box_attributes)
        seen = self.embed_features(features).to(boxes.dtype)
        boxes = boxes.index_put((tubes.box_mask,), boxes[tubes.box_mask] + seen) / 2
        for layer in self.vision:
            boxes = layer(boxes, tubes.box_mask)
        return boxes

    def compare(
        self,
        words: Tensor,
        sentences: SentenceInputs,
        sentence_index: Tensor,
        boxes: Tensor,
        tubes: TubeInputs,
    ) -> Outputs:
        """The cross-modality encoder and the heads, on the outputs of the two other encoders.

        `sentence_index` (P,) holds the sentence that each tube is paired with.
        """
        words = words.index_select(0, sentence_index)
        word_mask, box_mask = sentences.word_mask[sentence_index], tubes.box_mask
        gender = self.gender((boxes * box_mask[..., None]).sum(1) / box_mask.sum(1, keepdim=True))
        # Each box is told how much of the subject's colour it shows, because attention alone needs
        # thousands of sentences to learn which word goes with which colour.
        colours = tubes.box_attributes[..., GEOMETRY:].unflatten(2, (2, -1))
        boxes = boxes + self.embed_agreement(
            (colours * sentences.subject_colour[sentence_index, None]).sum(-1)
        )
        recompute = self.activation_checkpointing and torch.is_grad_enabled()
        for layer in self.cross:
            pair = (words, word_mask, boxes, box_mask)
            words, boxes = (
                checkpoint(layer, *pair, use_reentrant=False) if recompute else layer(*pair)
            )
        return Outputs(
            self.match(words[:, 0])[:, 0].float(),
            gender.float(),
            self.inside(boxes)[..., 0].float(),
            functional.softplus(self.reach(boxes).float()),
        )

    def forward(
        self, sentences: SentenceInputs, sentence_index: Tensor, tubes: TubeInputs
    ) -> Outputs:
        words, boxes = self.encode_sentences(sentences), self.encode_tubes(tubes)
        return self.compare(words, sentences, sentence_index, boxes, tubes)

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


def _head(width: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, outputs))
