"""Embeddings as plain arrays, so that ranking needs no torch."""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
"""(N, D), for boxes, crops or texts. The dot product of a picture's and a text's is a logit."""


def unit(vectors: Vectors) -> Vectors:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
