"""The tube matcher as a task for the training loop."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from stvgbert.console import progress, say
from stvgbert.datasets.dataset import by_video
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.index.models import Models
from stvgbert.index.settings import IndexSettings
from stvgbert.nn.configs import TextShape
from stvgbert.nn.hub import model_folder, model_revision
from stvgbert.nn.text import TextEncoder
from stvgbert.nn.tokens import SentenceTokenizer
from stvgbert.systems.grounder import Query
from stvgbert.systems.tube_matcher.bundle import bundle_models
from stvgbert.systems.tube_matcher.inputs import (
    PairInputs,
    SentenceInputs,
    TubeInputs,
    stack_sentences,
)
from stvgbert.systems.tube_matcher.labels import label
from stvgbert.systems.tube_matcher.loss import UNSTATED, equation_3
from stvgbert.systems.tube_matcher.network import Matcher
from stvgbert.systems.tube_matcher.pairs import Pairs, gender_label
from stvgbert.systems.tube_matcher.ranking import Ranker
from stvgbert.systems.tube_matcher.sentences import Sentence, SentenceReader, read_sentence
from stvgbert.systems.tube_matcher.settings import MatcherSettings, SavedConfig
from stvgbert.systems.tube_matcher.stored import MEMORY_BYTES, StoredTubes
from stvgbert.systems.tube_matcher.tubes import MOTION, TubeFeatures
from stvgbert.training.task import Batch
from stvgbert.tube import Tube

SENTENCES_AT_ONCE = 64


class MatcherTask:
    def __init__(
        self, settings: MatcherSettings, videos: StoredTubes, records: Sequence[Record]
    ) -> None:
        self.settings, self.videos, source = settings, videos, videos.source
        models = Models(source) if isinstance(source, IndexSettings) else None
        labels = label(records, videos, settings.closest_positive)
        # Filled now, the cache is shared by any loader processes.
        for one in labels:
            for number in (*one.negatives, *(positive.number for positive in one.positives)):
                if not videos.is_full:
                    videos.features(one.record, number)
        first = next(one for one in labels if one.positives)
        this_run = {
            "proposals": None if models else source,
            "index": source if models else None,
            "inference": settings.inference,
        }
        if name := settings.train.init_from:
            self.network, tokenizer = _saved_model(name, this_run)
        else:
            tube = videos.features(first.record, first.positives[0].number)
            self.network, tokenizer = _new_model(settings, tube, this_run)
        reader = tokenizer or models
        assert reader
        self.reader: SentenceReader = reader
        sentences = self._read(list(dict.fromkeys(one.record.sentence for one in labels)))

        genders = {gender_label(sentences[one.record.sentence]) for one in labels if one.positives}
        config = self.network.config
        if config.proposals:
            config.revisions.update({n: model_revision(n) for n in config.proposals.models()})
        knows_gender = settings.gender_loss and genders != {UNSTATED}
        self.network.config = config.model_copy(update={"knows_gender": knows_gender})
        self.network.language.requires_grad_(not settings.freeze_language)
        self.network.activation_checkpointing = settings.train.activation_checkpointing
        self.examples = Pairs(labels, sentences, videos, settings.train, config.model.max_boxes)

    def _read(self, texts: list[str]) -> dict[str, Sentence]:
        """A frozen language encoder runs once on each sentence, if its outputs fit in memory."""
        shown = progress(texts, "Reading sentences", len(texts))
        sentences = [read_sentence(text, self.reader) for text in shown]
        if isinstance(self.reader, SentenceTokenizer) and (shape := self.network.config.text):
            self.reader.report_long(texts)
            size = 4 * shape.width * sum(len(sentence.tokens) for sentence in sentences)
            if self.settings.freeze_language and size < MEMORY_BYTES:
                sentences = _encoded(sentences, self.network.language)
        return dict(zip(texts, sentences, strict=True))

    def pretrained_parameters(self) -> Iterable[nn.Parameter]:
        return self.network.language.parameters()

    def losses(self, forward: Callable[..., Any], batch: Batch) -> dict[str, Tensor]:
        kinds = SentenceInputs, TubeInputs, PairInputs
        inputs = [kind._make(batch[name] for name in kind._fields) for kind in kinds]
        return equation_3(forward(*inputs, batch["first_tubes"]), batch, self.settings)

    def predict(self, records: Sequence[Record], device: torch.device) -> list[Tube]:
        ranker = Ranker(self.network, self.reader, device)
        tubes = {}
        for video, asked in by_video(records).items():
            queries = [Query(record.sentence, record.segment) for record in asked]
            ranked = ranker.rank(self.videos.open(video), queries, top=1)
            for record, found in zip(asked, ranked, strict=True):
                tubes[record.id] = found[0] if found else Tube.empty()
        return [tubes[record.id] for record in records]

    def save(self, folder: Path) -> None:
        self.network.save(folder)
        if isinstance(self.reader, SentenceTokenizer):
            self.reader.save(folder)
        if proposals := self.network.config.proposals:
            bundle_models(folder, proposals)


@torch.no_grad()
def _encoded(sentences: list[Sentence], language: nn.Module) -> list[Sentence]:
    encoded = []
    for start in range(0, len(sentences), SENTENCES_AT_ONCE):
        part = sentences[start : start + SENTENCES_AT_ONCE]
        ids, mask, _ = stack_sentences(part)
        for sentence, words, kept in zip(part, language.eval()(ids, mask), mask, strict=True):
            encoded.append(replace(sentence, tokens=words[kept]))
    return encoded


def _new_model(
    settings: MatcherSettings, tube: TubeFeatures, this_run: dict[str, Any]
) -> tuple[Matcher, SentenceTokenizer | None]:
    model, bert = settings.model, settings.model.text_model
    network = Matcher(
        SavedConfig(
            model=model,
            text=None if settings.encoder_language else TextShape.of(bert, model.text_layers),
            feature_width=tube.features.shape[1],
            motion_width=settings.motion_features * tube.steps[:, MOTION].shape[1],
            colour_features=settings.colour_features,
            knows_gender=False,
            knows_boxes=settings.box_loss,
            **this_run,
        )
    )
    if not isinstance(network.language, TextEncoder):
        return network, None
    network.config.revisions[bert] = model_revision(bert)
    network.language.load_pretrained(bert)
    return network, SentenceTokenizer.pretrained(bert, model.max_tokens)


def _saved_model(name: str, this_run: dict[str, Any]) -> tuple[Matcher, SentenceTokenizer | None]:
    folder = model_folder(name)
    network = Matcher.load(folder)
    config = network.config
    if remedy := _other_features(config, config.model_copy(update=this_run)):
        raise StvgbertError(f"{name} was trained on other box features. Set {remedy}.")
    network.config = config.model_copy(update=this_run)
    say(f"Fine-tuning {name}, which keeps its own architecture.")
    return network, SentenceTokenizer.load(folder, config.model.max_tokens) if config.text else None


def _other_features(saved: SavedConfig, wanted: SavedConfig) -> str | None:
    """The setting that gives the features which a saved model knows, if this run's are others."""
    if saved.proposals and wanted.proposals:
        features = saved.proposals.features
        is_same = features == wanted.proposals.features
        return None if is_same else f"proposals.features to {features.model_dump(mode='json')}"
    assert saved.index and wanted.index
    is_same = model_revision(saved.index.encoder) == model_revision(wanted.index.encoder)
    return None if is_same else f"zero-shot.encoder to {saved.index.encoder}"
