"""BERT's building blocks, for text, for vision and between the two."""

import torch
from torch import Tensor, nn
from torch.nn import functional

NORM_EPS = 1e-12


def _dot_product_attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    if query.requires_grad and query.is_cpu:
        # On a CPU, the fused kernel's backward pass is several times slower in bf16.
        with torch.autocast("cpu", enabled=False):
            query, key, value = query.float(), key.float(), value.float()
            return functional.scaled_dot_product_attention(query, key, value, mask)
    return functional.scaled_dot_product_attention(query, key, value, mask)


class Attention(nn.Module):
    """Multi-head attention from one sequence to another, which may have another width."""

    def __init__(
        self, width: int, heads: int, dropout: float, source_width: int = 0, inner_width: int = 0
    ) -> None:
        super().__init__()
        source_width, inner_width = source_width or width, inner_width or width
        self.heads = heads
        self.query = nn.Linear(width, inner_width)
        self.key = nn.Linear(source_width, inner_width)
        self.value = nn.Linear(source_width, inner_width)
        self.out = nn.Linear(inner_width, width)
        self.dropout = nn.Dropout(dropout)
        self.norm = nn.LayerNorm(width, NORM_EPS)

    def attend(self, tokens: Tensor, source: Tensor, mask: Tensor) -> Tensor:
        """tokens (B, N, C), source (B, M, D), mask (B, M), false on padding -> (B, N, C)."""
        query, key, value = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(tokens), self.key(source), self.value(source))
        )
        attended = _dot_product_attention(query, key, value, mask[:, None, None])
        return self.dropout(self.out(attended.transpose(1, 2).flatten(2)))

    def forward(self, tokens: Tensor, source: Tensor, mask: Tensor) -> Tensor:
        """`attend`, followed by the residual connection and layer norm."""
        return self.norm(tokens + self.attend(tokens, source, mask))


class FeedForward(nn.Module):
    """The position-wise feed-forward block, with its residual connection and layer norm."""

    def __init__(self, width: int, inner_width: int, dropout: float) -> None:
        super().__init__()
        self.widen = nn.Linear(width, inner_width)
        self.narrow = nn.Linear(inner_width, width)
        self.dropout = nn.Dropout(dropout)
        self.norm = nn.LayerNorm(width, NORM_EPS)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.norm(tokens + self.dropout(self.narrow(functional.gelu(self.widen(tokens)))))


class EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, inner_width: int, dropout: float) -> None:
        super().__init__()
        self.attention = Attention(width, heads, dropout)
        self.feed_forward = FeedForward(width, inner_width, dropout)

    def forward(self, tokens: Tensor, mask: Tensor, first_only: bool = False) -> Tensor:
        """tokens (B, N, C), mask (B, N) -> (B, N, C), or the first token's (B, 1, C) alone."""
        wanted = tokens[:, :1] if first_only else tokens
        return self.feed_forward(self.attention(wanted, tokens, mask))
