"""Drawn blocks, and stand-ins for the two pretrained models that understand them.

Tall coloured blocks are people, wide ones are people lying down, and square ones are balls.
"""

import cv2
import numpy as np
from scipy.ndimage import find_objects, label

from stvgbert.index.categories import PEOPLE
from stvgbert.index.models import Models
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder
from stvgbert.systems.zero_shot.ranking import Ranker
from stvgbert.systems.zero_shot.settings import ZeroShotSettings
from stvgbert.systems.zero_shot.weights import default_weights
from stvgbert.video.encode import write_video

FPS, HEIGHT, WIDTH = 10, 144, 256
RED, BLUE, GREEN = (220, 20, 20), (20, 40, 220), (20, 190, 40)
WORDS = [
    ("red",),
    ("green",),
    ("blue", "navy"),
    ("stand", "walk", "getting up"),
    ("lying", "fall", "sleep"),
]
"""What each of the stand-in encoder's dimensions responds to. One more is for everything else."""


def person(x, y=10):
    return [int(x), y, int(x) + 16, y + 44]


def film(path, frames, blocks, backdrop=lambda frame: 50):
    """`blocks(frame)` gives (colour, box) pairs, and `backdrop(frame)` a gray texture's level."""

    def picture(frame):
        noise = np.random.default_rng(backdrop(frame)).integers(100, size=(18, 32), dtype=np.uint8)
        drawn = np.dstack([cv2.resize(noise, (WIDTH, HEIGHT)) + backdrop(frame)] * 3)
        for colour, (x1, y1, x2, y2) in blocks(frame):
            drawn[y1:y2, x1:x2] = colour
        return drawn

    write_video(path, map(picture, range(frames)), FPS, threads=1)
    return path


def blocks_in(picture):
    found = find_objects(label(np.ptp(picture, axis=2) > 100)[0])
    return np.array([[x.start, y.start, x.stop, y.stop] for y, x in found], float).reshape(-1, 4)


class BlockDetector:
    calls = 0

    def embed_texts(self, texts):
        heads = [text.split()[4] for text in texts]
        sorts = [[head in PEOPLE, head == "ball", 1] for head in heads]
        return np.array(sorts, np.float32)

    def detect(self, picture):
        self.calls += 1
        boxes = blocks_in(picture)
        sides = boxes[:, 2:] - boxes[:, :2]
        is_person = sides.max(1) > 1.25 * sides.min(1)
        logits = [8 * is_person, 8 * ~is_person, np.full(len(boxes), -8)]
        return boxes, np.column_stack(logits).astype(np.float32)


class BlockEncoder:
    calls = 0

    def embed_texts(self, texts):
        said = [[any(word in text for word in words) for words in WORDS] for text in texts]
        return 8 * np.pad(np.array(said, np.float32), ((0, 0), (0, 1)))

    def embed_crops(self, crops):
        self.calls += len(crops)
        vectors = np.zeros((len(crops), len(WORDS) + 1), np.float32)
        for vector, crop in zip(vectors, crops, strict=True):
            vector[crop[len(crop) // 2, crop.shape[1] // 2].argmax()] = vector[-1] = 1
            for x1, y1, x2, y2 in blocks_in(crop)[:1]:
                vector[3 + (x2 - x1 > y2 - y1)] = 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class StandInModels(Models):
    def __init__(self, settings):
        super().__init__(settings)
        self._detector, self._encoder = BlockDetector(), BlockEncoder()

    def _embed(self, model, embed, texts, keep):
        # Kept vectors would be filed under the real models' names.
        return super()._embed(model, embed, texts, keep=False)

    def _text_tower(self, model):
        return None


def stand_in_models(**settings):
    return StandInModels(ZeroShotSettings(**settings).index_settings())


def stand_in_grounder(**settings):
    return ZeroShotGrounder(
        ZeroShotSettings(**settings), stand_in_models(**settings), Ranker(default_weights())
    )
