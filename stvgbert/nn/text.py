"""A BERT whose layers can be run one at a time, and the reading of BERT checkpoints."""

import re

import torch
from torch import Tensor, nn

from stvgbert.nn.configs import TextShape
from stvgbert.nn.hub import model_folder, reading_model
from stvgbert.nn.saving import read_pretrained_weights
from stvgbert.nn.transformer import NORM_EPS, EncoderLayer

# From the names in a BERT checkpoint to ours; applied in order.
BERT_LAYER_NAMES = [
    (r"\.gamma$", ".weight"),
    (r"\.beta$", ".bias"),
    (r"\.attention\.self\.", ".attention."),
    (r"\.attention\.output\.dense\.", ".attention.out."),
    (r"\.attention\.output\.LayerNorm\.", ".attention.norm."),
    (r"\.intermediate\.dense\.", ".feed_forward.widen."),
    (r"\.output\.dense\.", ".feed_forward.narrow."),
    (r"\.output\.LayerNorm\.", ".feed_forward.norm."),
]


def renamed(name: str, rules: list[tuple[str, str]]) -> str:
    for pattern, replacement in rules:
        name = re.sub(pattern, replacement, name)
    return name


def bert_names(prefix: str) -> list[tuple[str, str]]:
    """Rules that move a BERT checkpoint's tensors to a TextEncoder at `prefix`."""
    return [
        (r"^(module\.)?(bert\.)?", ""),
        *BERT_LAYER_NAMES,
        (r"^embeddings\.LayerNorm\.", f"{prefix}norm."),
        (r"^embeddings\.(\w+)_embeddings\.", rf"{prefix}\1."),
        (r"^encoder\.layer\.", f"{prefix}layers."),
    ]


class TextEncoder(nn.Module):
    def __init__(self, shape: TextShape, dropout: float) -> None:
        super().__init__()
        self.word = nn.Embedding(shape.vocabulary, shape.width)
        self.position = nn.Embedding(shape.positions, shape.width)
        self.token_type = nn.Embedding(2, shape.width)
        self.norm = nn.LayerNorm(shape.width, NORM_EPS)
        self.dropout = nn.Dropout(dropout)
        self.layers = nn.ModuleList(
            EncoderLayer(shape.width, shape.heads, shape.feed_forward, dropout)
            for _ in range(shape.layers)
        )

    def forward(self, ids: Tensor, mask: Tensor, layers: int | None = None) -> Tensor:
        """ids, mask (B, N) -> (B, N, C), after the first `layers` layers or all of them."""
        positions = self.position(torch.arange(ids.shape[1], device=ids.device))
        tokens = self.dropout(self.norm(self.word(ids) + positions + self.token_type.weight[0]))
        for layer in list(self.layers)[:layers]:
            tokens = layer(tokens, mask)
        return tokens

    def load_pretrained(self, name: str) -> None:
        folder = model_folder(name)
        with reading_model(folder):
            rules = bert_names("")
            state = {renamed(key, rules): v for key, v in read_pretrained_weights(folder).items()}
            self.load_state_dict({key: state[key] for key in self.state_dict()})

    def freeze(self, layers: int) -> None:
        """Stop training the embeddings and the first `layers` layers."""
        self.requires_grad_(False)
        self.layers[layers:].requires_grad_(True)
