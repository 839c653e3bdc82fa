"""Indexes written by hand, of a team whose words and boxes zero-shot cannot guess.

Three people stand about. The team's "steward" is the blue one, while they walk, in a box twice
as wide as they are. The "marshal" is the green one throughout, in a tight box.
"""

import numpy as np

from stvgbert.datasets.records import Record
from stvgbert.index.entry import VideoIndex
from stvgbert.index.tracks import IndexedTrack
from stvgbert.language.vocabulary import COLOURS
from stvgbert.proposals.colours import REGIONS
from stvgbert.systems.few_shot.cross_validation import answers
from stvgbert.systems.few_shot.examples import read_examples
from stvgbert.systems.few_shot.settings import FewShotSettings
from stvgbert.systems.few_shot.training import train
from tests.zero_shot.stand_ins import BlockEncoder, stand_in_grounder

STEWARD, MARSHAL, OTHER = "the person stewards", "the person marshals", "the person in red"
RED, GREEN, BLUE = range(3)
FRAMES, SIDE = 40, 100


class JargonEncoder(BlockEncoder):
    """It tells the team's two words apart, but sees neither in any picture."""

    def embed_texts(self, texts):
        said = [[8 * (word in text) for word in ("steward", "marshal")] for text in texts]
        return np.hstack([super().embed_texts(texts), said], dtype=np.float32)


def zero_shot():
    grounder = stand_in_grounder()
    grounder.models._encoder = JargonEncoder()
    return grounder


def track(colour, left, walk=(0, 0), looks=None):
    frames = np.arange(FRAMES)
    way = 0.01 * (frames.clip(*walk) - walk[0])
    boxes = np.array([left, 0.3, left + 0.1, 0.7]) + way[:, None] * [1, 0, 1, 0]
    embedding = np.eye(8, dtype=np.float32)[[colour, 5] if looks is None else looks].sum(0)
    return IndexedTrack(
        span=(0, FRAMES),
        is_person=True,
        seen_share=1.0,
        vector=np.array([8, 0, -8], np.float32),
        colours=np.zeros((len(REGIONS), len(COLOURS)), np.float32),
        frames=frames,
        seconds=frames / 10,
        boxes=boxes,
        path=way[:, None] * [10, 0, 0],
        crop_frames=np.array([20]),
        crop_boxes=boxes[[20]],
        embeddings=embedding[None] / np.linalg.norm(embedding),
    )


def scene(number):
    """Its tracks in the order RED, GREEN, BLUE, and when the blue one walks."""
    random = np.random.default_rng(number)
    start = int(random.integers(3, 22))
    walk, lefts = (start, start + 14), random.permutation([0.08, 0.36, 0.64])
    return [track(one, lefts[one], walk if one == BLUE else (0, 0)) for one in range(3)], walk


def index(tracks):
    return VideoIndex(SIDE, SIDE, np.arange(FRAMES + 1) / 10, tracks)


def index_of(record):
    return index(scene(int(record.video))[0])


def label(number, sentence=STEWARD, who=None, **fields):
    tracks, walk = scene(number)
    span, margin = (walk, 5) if sentence == STEWARD else ((0, FRAMES), 0)
    who = {STEWARD: BLUE, MARSHAL: GREEN, OTHER: RED}[sentence] if who is None else who
    boxes = SIDE * tracks[who].boxes[slice(*span)] + [-margin, 0, margin, 0]
    stated = {"id": f"{sentence}-{number}-{who}", "video": str(number), "sentence": sentence}
    answer = {"start_frame": span[0], "end_frame": span[1], "boxes": boxes}
    return Record.model_validate(stated | answer | fields)


def examples(records, index_of=index_of):
    return read_examples(records, lambda record: record.video, index_of, zero_shot())


def learn(records, index_of=index_of):
    return train(examples(records, index_of), FewShotSettings()).learned


def answer(learned, records, index_of=index_of):
    return answers(examples(records, index_of), learned, zero_shot())
