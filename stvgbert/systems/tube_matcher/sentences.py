"""Reading a sentence for the matcher: with a BERT, or with the index's image-text encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stvgbert.index.models import Models
from stvgbert.language.description import describe
from stvgbert.language.people import Person
from stvgbert.language.vocabulary import COLOURS
from stvgbert.nn.tokens import SentenceTokenizer
from stvgbert.systems.tube_matcher.tubes import TubeFeatures
from stvgbert.systems.zero_shot.question import read_question
from stvgbert.tube import Indices
from stvgbert.vectors import Vectors, unit

SIMILARITIES = 6
"""The encoder's for three captions, and the detector's for the kind, details and gender."""
USUAL_CONTRAST, CONTRAST_SPREAD = 3.0, 4.0
"""These bring a caption's logits to about zero mean and unit spread."""


class TextVectors(NamedTuple):
    """What the index's two models make of a sentence."""

    captions: Vectors
    """(3, D): the sentence, its subject and its action, each less the mean everyday caption.

    A row is zero if the sentence has no such part.
    """
    kind: Vectors
    details: Vectors
    gender: Vectors
    """These three are the detector's, as in `Question`."""


@dataclass(frozen=True, eq=False)
class Sentence:
    people: Sequence[Person]
    kind: str | None
    """The subject's."""
    subject_colour: NDArray[np.float32]
    tokens: Tensor
    """Token ids (N,) for the language encoder, or else the vectors (N, D) that come from one."""
    vectors: TextVectors | None = None

    def similarities(self, tube: TubeFeatures, steps: Indices) -> NDArray[np.float32]:
        """(steps, SIMILARITIES): how well each box fits the sentence, by the pretrained models."""
        assert self.vectors is not None and tube.vector is not None
        captions, kind, details, gender = self.vectors
        found = np.empty((len(steps), SIMILARITIES), np.float32)
        contrasts = tube.features[steps] @ captions.T
        found[:, :3] = (contrasts - USUAL_CONTRAST * captions.any(1)) / CONTRAST_SPREAD
        found[:, 3] = min((kind @ tube.vector).max() + 2, 1)
        found[:, 4:] = np.tanh([details @ tube.vector, gender @ tube.vector])
        return found


SentenceReader = SentenceTokenizer | Models


def read_sentence(text: str, reader: SentenceReader) -> Sentence:
    told = describe(text)
    parsed = told.people, told.subject.kind, named_colours(told.people)
    if isinstance(reader, SentenceTokenizer):
        return Sentence(*parsed, reader.encode([text])[0][0])
    question = read_question(text, reader)
    captions = np.zeros((3, len(question.caption.vector)), np.float32)
    for row, caption in enumerate((question.caption, question.appearance, question.action)):
        if caption:
            captions[row] = caption.vector - caption.rivals.mean(0)
    tokens = torch.from_numpy(unit(captions[captions.any(1)])) * captions.shape[1] ** 0.5
    vectors = TextVectors(captions, question.kind, question.details, question.gender)
    return Sentence(*parsed, tokens, vectors)


def named_colours(people: Sequence[Person]) -> NDArray[np.float32]:
    """(2, 11): 1 for the colour that the subject wears, on the top, the bottom or both."""
    subject_colour = np.zeros((2, len(COLOURS)), np.float32)
    if people and people[0].colour:
        halves = {"top": [0], "bottom": [1]}.get(people[0].garment or "", [0, 1])
        subject_colour[halves, COLOURS.index(people[0].colour)] = 1
    return subject_colour
