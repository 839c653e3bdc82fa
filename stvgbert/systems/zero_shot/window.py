"""Choosing a span from each step's probability of lying in the true one."""

import numpy as np
from numpy.typing import NDArray


def best_window(chances: NDArray[np.float64]) -> slice:
    """The steps with the highest expected IoU. With equal chances, that is all of them.

    The IoU is taken as the expected intersection over the expected union. Dinkelbach's method
    maximises that ratio by a few searches for the run with the largest sum.
    """
    chances = chances.clip(1e-6, 1)
    window, ratio = slice(0, len(chances)), float(chances.mean())
    while True:
        sums = np.append(0, np.cumsum(chances - ratio * (1 - chances)))
        stop = int((sums - np.minimum.accumulate(sums)).argmax())
        start = int(sums[: stop + 1].argmin())
        inside = chances[start:stop].sum()
        better = inside / (stop - start + chances.sum() - inside)
        if better <= ratio + 1e-9:
            return window
        window, ratio = slice(start, stop), float(better)
