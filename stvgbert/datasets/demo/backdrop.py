"""A scene's background: a wall, a floor, and clutter that is no person."""

import cv2
import numpy as np

from stvgbert.datasets.demo.settings import HEIGHT, WIDTH
from stvgbert.tube import Image


def draw_backdrop(rng: np.random.Generator) -> Image:
    def tint() -> list[int]:
        return np.clip(rng.integers(85, 200) + rng.integers(-28, 29, 3), 0, 255).tolist()

    canvas = np.full((HEIGHT, WIDTH, 3), tint(), np.uint8)
    horizon = int(rng.uniform(0.45, 0.68) * HEIGHT)
    for _ in range(rng.integers(3, 9)):
        x, y = int(rng.integers(WIDTH)), int(rng.integers(horizon))
        width, height = rng.integers(8, 40, 2).tolist()
        if rng.random() < 0.6:
            cv2.rectangle(canvas, (x - width, y - height), (x + width, y + height), tint(), -1)
        else:
            cv2.ellipse(canvas, (x, y), (width, height), 0, 0, 360, tint(), -1, cv2.LINE_AA)
    canvas[horizon:] = tint()
    light = cv2.resize(rng.normal(0, 9, (4, 6, 1)), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    grain = rng.normal(0, 2.5, (HEIGHT, WIDTH))
    return np.clip(canvas + (light + grain)[..., None], 0, 255).astype(np.uint8)
