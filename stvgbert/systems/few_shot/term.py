"""One learned term: a linear function of features, whose weights depend on the sentence."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stvgbert.systems.few_shot.features import Features

Array = NDArray[np.float32]

WAVES = 96
"""Random Fourier features of the geometry, which let a linear function bend like an RBF kernel."""
MIN_SPREAD = 0.05
"""A feature that hardly varies among the labels must not be magnified into noise."""
PRIOR_SPREAD = 2.0


@dataclass(frozen=True, eq=False)
class Basis:
    """Turns features into columns in which each kind has about unit length."""

    centre: Array
    scale: Array
    waves: Array
    """(geometry features, WAVES)."""

    @classmethod
    def of(cls, features: Features) -> Self:
        centres, scales = [], []
        for kind, rows in features.items():
            centre = np.nansum(rows, 0) / max(np.isfinite(rows[:, 0]).sum(), 1)
            variance = (np.nan_to_num(rows - centre) ** 2).mean(0)
            scale = {
                "geometry": (np.sqrt(variance) + MIN_SPREAD) * np.sqrt(len(centre)),
                "looks": np.sqrt(variance.sum()) + MIN_SPREAD,
                "prior": PRIOR_SPREAD,
            }[kind]
            centres.append(centre)
            scales.append(np.broadcast_to(scale, centre.shape))
        waves = np.random.default_rng(0).normal(size=(features["geometry"].shape[1], WAVES))
        parts = np.concatenate(centres), np.concatenate(scales), waves
        return cls(*(part.astype(np.float32) for part in parts))

    def columns(self, features: Features) -> Array:
        scaled = (np.hstack(list(features.values()), dtype=np.float32) - self.centre) / self.scale
        scaled[np.isnan(scaled)] = 0
        phases = scaled[:, : len(self.waves)] @ self.waves
        waves = np.hstack([np.cos(phases), np.sin(phases)]) / phases.shape[1] ** 0.5
        return np.hstack([scaled, waves, np.ones((len(scaled), 1))], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Term:
    basis: Basis
    weights: Array
    """(parts of a mixture, columns, outputs). See `Scope.mixture`."""

    def __call__(self, features: Features, mixture: NDArray[Any]) -> NDArray[np.float64]:
        """(rows, outputs)."""
        used = np.flatnonzero(mixture)
        weights = np.tensordot(mixture[used], self.weights[used], 1)
        return np.asarray(self.basis.columns(features) @ weights, float)
