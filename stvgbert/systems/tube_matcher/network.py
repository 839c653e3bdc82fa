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
    """GL: logits (P,)."""
    gender: Tensor
    """GE: logits (P, 2), from the tube alone."""
    inside: Tensor
    """C: logits (P, T) that a box lies in the described span."""
    reach: Tensor
    """R: seconds (P, T, 2) from each box back to the span's start and on to its end."""


class CrossLayer(nn.Module):
    """LXMERT's: each side attends to the other, and then to itself."""

    def __init__(self, model: ModelSettings) -> None:
        super().__init__()
        self.across = Attention(model.width, model.heads, model.dropout)
        self.words, self.boxes = _layer(model), _layer(model)

    def forward(
        self, words: Tensor, said: Tensor, boxes: Tensor, real: Tensor
    ) -> tuple[Tensor, Tensor]:
        words, boxes = self.across(words, boxes, real), self.across(boxes, words, said)
        return self.words(words, said), self.boxes(boxes, real)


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

    def read(self, sentences: SentenceInputs) -> Tensor:
        """The language encoder: -> (B, N, C)."""
        return self.embed_words(self.language(sentences.ids, sentences.said))

    def look(self, tubes: TubeInputs) -> Tensor:
        """The vision encoder: -> (P, T, C)."""
        features = functional.layer_norm(tubes.features.float(), tubes.features.shape[1:])
        boxes = self.embed_facts(tubes.facts)
        seen = self.embed_features(features).to(boxes.dtype)
        boxes = boxes.index_put((tubes.real,), boxes[tubes.real] + seen) / 2
        for layer in self.vision:
            boxes = layer(boxes, tubes.real)
        return boxes

    def compare(
        self,
        words: Tensor,
        sentences: SentenceInputs,
        owners: Tensor,
        boxes: Tensor,
        tubes: TubeInputs,
    ) -> Outputs:
        """The cross-modality encoder and the heads, on what `read` and `look` gave.

        `owners` (P,) holds the sentence that each tube is paired with.
        """
        words, said, real = words.index_select(0, owners), sentences.said[owners], tubes.real
        gender = self.gender((boxes * real[..., None]).sum(1) / real.sum(1, keepdim=True))
        # Attention needs thousands of sentences to learn which word goes with which colour.
        colours = tubes.facts[..., GEOMETRY:].unflatten(2, (2, -1))
        boxes = boxes + self.embed_agreement((colours * sentences.named[owners, None]).sum(-1))
        recompute = self.activation_checkpointing and torch.is_grad_enabled()
        for layer in self.cross:
            pair = (words, said, boxes, real)
            words, boxes = (
                checkpoint(layer, *pair, use_reentrant=False) if recompute else layer(*pair)
            )
        return Outputs(
            self.match(words[:, 0])[:, 0].float(),
            gender.float(),
            self.inside(boxes)[..., 0].float(),
            functional.softplus(self.reach(boxes).float()),
        )

    def forward(self, sentences: SentenceInputs, owners: Tensor, tubes: TubeInputs) -> Outputs:
        return self.compare(self.read(sentences), sentences, owners, self.look(tubes), tubes)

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
