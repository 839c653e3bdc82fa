"""Training examples: a sentence with one positive tube and some negative ones (section 2.4)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from stvgbert.console import say
from stvgbert.datasets.dataset import VideoFacts, by_video
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.language import description
from stvgbert.nn.tokens import SentenceTokenizer
from stvgbert.proposals.recall import is_positive
from stvgbert.proposals.store import Proposals
from stvgbert.proposals.track import Track
from stvgbert.store import VideoStore
from stvgbert.systems.tube_matcher.inputs import TubeFeatures, named_colours, stack, tube_features
from stvgbert.systems.tube_matcher.loss import UNSTATED
from stvgbert.systems.tube_matcher.network import GENDERS
from stvgbert.systems.tube_matcher.settings import FitSettings
from stvgbert.training.task import Batch
from stvgbert.tube import Span
from stvgbert.video.sampling import samples_in

MAX_CROP = 0.25
"""The largest fraction of a tube's boxes that is cropped from each end."""
DROPPED_SHARE = 0.1
JITTER = 0.02
"""The standard deviation of the noise on a box's corners, as a fraction of its size."""

_open = lru_cache(maxsize=512)(Proposals)


@dataclass(frozen=True)
class StoredProposals:
    facts: dict[str, VideoFacts]
    store: VideoStore

    def open(self, video: str) -> Proposals:
        return _open(self.store.path(self.facts[video].digest))


@dataclass(frozen=True)
class LabelledSentence:
    record: Record
    span: Span
    gender: int
    subject_colour: NDArray[np.float32]
    positives: list[int]
    negatives: list[int]
    """Both lists hold indices into the proposals within the record's segment."""


def label(records: Sequence[Record], videos: StoredProposals) -> list[LabelledSentence]:
    """The records that have a positive tube."""
    labelled = [
        _label(record, videos.open(video))
        for video, of_video in by_video(r for r in records if r.boxes is not None).items()
        for record in of_video
    ]
    usable = [item for item in labelled if item.positives]
    if not usable:
        raise StvgbertError(
            "No proposal follows the true tube of any training sentence. Check that "
            "proposals.detector and proposals.label suit the videos."
        )
    say(f"{len(usable)} of {len(records)} training sentences have a positive tube.")
    return usable


def _label(record: Record, video: Proposals) -> LabelledSentence:
    truth, people = record.tube(), description.describe(record.sentence).people
    matches = [is_positive(proposal, truth) for proposal in video.within(record.segment)]
    gender = people[0].gender if people else None
    return LabelledSentence(
        record,
        truth.span,
        GENDERS.index(gender) if gender else UNSTATED,
        named_colours(people),
        [number for number, match in enumerate(matches) if match],
        [number for number, match in enumerate(matches) if match is False],
    )


@dataclass(frozen=True)
class Example:
    labelled: LabelledSentence
    tubes: list[TubeFeatures]
    """The positive tube, then the negative ones."""
    boundary_offsets: Tensor
    """(T, 2): the regression target of the positive tube; negative outside the true span."""


@dataclass(frozen=True)
class Pairs:
    labelled: list[LabelledSentence]
    videos: StoredProposals
    tokenizer: SentenceTokenizer
    settings: FitSettings
    max_boxes: int

    def __len__(self) -> int:
        return len(self.labelled)

    def record(self, index: int) -> Record:
        return self.labelled[index].record

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        item = self.labelled[index]
        video = self.videos.open(item.record.video)
        proposals = video.within(item.record.segment)
        positive = proposals[rng.choice(item.positives)].track
        action = samples_in(positive.frames, item.span)
        tracks = [self._training_window(positive, action, rng)]
        for number in rng.permutation(item.negatives)[: self.settings.negatives]:
            negative = proposals[number].track
            # A negative keeps as many boxes as the true span has, so that the network cannot tell
            # the two apart by their length.
            length = min(action.stop - action.start, len(negative))
            first = int(rng.integers(len(negative) - length + 1))
            tracks.append(self._training_window(negative, slice(first, first + length), rng))
        frames = tracks[0].frames + 0.5
        boundary_offsets = np.stack([frames - item.span[0], item.span[1] - frames], axis=1)
        boundary_offsets /= self.videos.facts[item.record.video].fps
        tubes = [tube_features(track, video) for track in tracks]
        return Example(item, tubes, torch.from_numpy(boundary_offsets).float())

    def _training_window(self, track: Track, kept: slice, rng: np.random.Generator) -> Track:
        """A random window of at most `max_boxes`, holding as many of the `kept` steps as fit."""
        spare = self.max_boxes - (kept.stop - kept.start)
        start = kept.start - rng.integers(min(spare, 0), max(spare, 0) + 1)
        start = np.clip(start, 0, max(len(track) - self.max_boxes, 0))
        end = min(start + self.max_boxes, len(track))
        if not self.settings.augment:
            return track[start:end]
        crops = (rng.random(2) * MAX_CROP * (end - start)).astype(int)
        start, end = (
            np.clip(kept.start, start, start + crops[0]),
            np.clip(kept.stop, end - crops[1], end),
        )
        dropped = rng.random(end - start) < DROPPED_SHARE
        dropped[[0, -1]] = False
        track = track[start + np.flatnonzero(~dropped)]
        sizes = np.tile(track.boxes[:, 2:] - track.boxes[:, :2], 2)
        return replace(track, boxes=track.boxes + sizes * rng.normal(0, JITTER, sizes.shape))

    def collate(self, examples: Sequence[Example]) -> Batch:
        labels = [example.labelled for example in examples]
        ids, word_mask = self.tokenizer.encode([each.record.sentence for each in labels])
        tubes = stack([tube for example in examples for tube in example.tubes])
        counts = torch.tensor([len(example.tubes) for example in examples])
        sentence_index, positives = torch.repeat_interleave(counts), counts.cumsum(0) - counts
        true_offsets = pad_sequence([each.boundary_offsets for each in examples], batch_first=True)
        boundary_offsets = torch.full((*tubes.box_mask.shape, 2), -1.0)
        boundary_offsets[positives, : true_offsets.shape[1]] = true_offsets
        return tubes._asdict() | {
            "ids": ids,
            "word_mask": word_mask,
            "subject_colour": torch.from_numpy(np.stack([each.subject_colour for each in labels])),
            "sentence_index": sentence_index,
            "positive": torch.zeros(len(sentence_index)).index_fill(0, positives, 1),
            "gender": torch.tensor([each.gender for each in labels])[sentence_index],
            "boundary_offsets": boundary_offsets,
        }
