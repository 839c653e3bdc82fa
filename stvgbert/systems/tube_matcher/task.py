"""The tube matcher as a task for the training loop."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from stvgbert.console import say
from stvgbert.datasets.dataset import by_video
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.nn.configs import TextShape
from stvgbert.nn.hub import model_folder, model_revision
from stvgbert.nn.tokens import SentenceTokenizer
from stvgbert.proposals.settings import ProposalSettings
from stvgbert.systems.grounder import Query
from stvgbert.systems.tube_matcher.bundle import bundle_models
from stvgbert.systems.tube_matcher.inputs import SentenceInputs, TubeInputs
from stvgbert.systems.tube_matcher.loss import UNSTATED, equation_3
from stvgbert.systems.tube_matcher.network import Matcher
from stvgbert.systems.tube_matcher.pairs import Pairs, StoredProposals, label
from stvgbert.systems.tube_matcher.ranking import Ranker
from stvgbert.systems.tube_matcher.settings import MatcherSettings, SavedConfig
from stvgbert.training.task import Batch
from stvgbert.tube import Tube


class MatcherTask:
    def __init__(
        self,
        settings: MatcherSettings,
        proposals: ProposalSettings,
        videos: StoredProposals,
        records: Sequence[Record],
    ) -> None:
        self.settings, self.videos = settings, videos
        labelled = label(records, videos)
        this_run = {
            "proposals": proposals,
            "feature_width": videos.open(labelled[0].record.video).feature_width,
            "knows_gender": settings.gender_loss and any(x.gender != UNSTATED for x in labelled),
            "inference": settings.inference,
        }
        if settings.train.init_from:
            self.network, self.tokenizer = _saved_model(settings.train.init_from, this_run)
        else:
            self.network, self.tokenizer = _new_model(settings, this_run)
        revisions = {name: model_revision(name) for name in proposals.models()}
        self.network.config.revisions.update(revisions)
        self.network.language.requires_grad_(not settings.freeze_language)
        self.network.activation_checkpointing = settings.train.activation_checkpointing
        self.tokenizer.report_long([record.sentence for record in records])
        max_boxes = self.network.config.model.max_boxes
        self.examples = Pairs(labelled, videos, self.tokenizer, settings.train, max_boxes)

    def pretrained_parameters(self) -> Iterable[nn.Parameter]:
        return self.network.language.parameters()

    def losses(self, forward: Callable[..., Any], batch: Batch) -> dict[str, Tensor]:
        tubes = TubeInputs(*(batch[name] for name in TubeInputs._fields))
        sentences = SentenceInputs(*(batch[name] for name in SentenceInputs._fields))
        return equation_3(forward(sentences, batch["sentence_index"], tubes), batch, self.settings)

    def predict(self, records: Sequence[Record], device: torch.device) -> list[Tube]:
        ranker = Ranker(self.network, self.tokenizer, device)
        tubes = {}
        for video, asked in by_video(records).items():
            queries = [Query(record.sentence, record.segment) for record in asked]
            ranked = ranker.rank(self.videos.open(video), queries, top=1)
            for record, found in zip(asked, ranked, strict=True):
                tubes[record.id] = found[0] if found else Tube.empty()
        return [tubes[record.id] for record in records]

    def save(self, folder: Path) -> None:
        self.network.save(folder)
        self.tokenizer.save(folder)
        bundle_models(folder, self.network.config.proposals)


def _new_model(
    settings: MatcherSettings, this_run: dict[str, Any]
) -> tuple[Matcher, SentenceTokenizer]:
    model = settings.model
    text = TextShape.of(model.text_model, model.text_layers)
    revisions = {model.text_model: model_revision(model.text_model)}
    network = Matcher(SavedConfig(model=model, text=text, revisions=revisions, **this_run))
    network.language.load_pretrained(model.text_model)
    return network, SentenceTokenizer.pretrained(model.text_model, model.max_tokens)


def _saved_model(name: str, this_run: dict[str, Any]) -> tuple[Matcher, SentenceTokenizer]:
    folder = model_folder(name)
    network = Matcher.load(folder)
    features = network.config.proposals.features
    if features != this_run["proposals"].features:
        raise StvgbertError(
            f"{name} was trained on other box features. "
            f"Set proposals.features to {features.model_dump(mode='json')}."
        )
    network.config = network.config.model_copy(update=this_run)
    say(f"Fine-tuning {name}, which keeps its own architecture.")
    return network, SentenceTokenizer.load(folder, network.config.model.max_tokens)
