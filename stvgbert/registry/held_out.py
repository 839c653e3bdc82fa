"""Getting answers from each compared model on recordings that neither taught it nor chose it."""

from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path

from stvgbert.datasets.dataset import Dataset
from stvgbert.datasets.recordings import recordings
from stvgbert.datasets.records import Record
from stvgbert.index.entry_file import read_index
from stvgbert.index.store import index_store
from stvgbert.nn.saving import read_config
from stvgbert.project.project import Project
from stvgbert.registry.promotion import NEW, HeldOutAnswers
from stvgbert.registry.provenance import Provenance, label_digest, video_digests
from stvgbert.registry.refitting import Recipe, refitted_answers
from stvgbert.registry.video_index import INDEX, project_index, with_index
from stvgbert.systems.few_shot.settings import FEW_SHOT, FewShotSettings
from stvgbert.systems.loading import load_grounder
from stvgbert.systems.predict import predict
from stvgbert.systems.table import SYSTEMS, ZERO_SHOT
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder, untrained


def held_out(project: Project, dataset: Dataset, models: Mapping[str, Path]) -> HeldOutAnswers:
    """`models` has the new one first. A network's epoch was chosen on val, so it needs test."""
    systems = {name: read_config(folder)[0] for name, folder in models.items()}
    networks = [
        models[name]
        for name, system in systems.items()
        if system != FEW_SHOT and SYSTEMS[system].learns
    ]
    cross_validated, recording_of = systems[NEW] == FEW_SHOT, recording_numbers(dataset)
    tested = [one for one in dataset.split("test") if networks and one.is_label]
    truth = _unseen(tested, dataset, list(models.values()))
    zero_shot = untrained(project.params.zero_shot)
    answers: dict[str, dict[str, Record]] = {name: {} for name in models}
    if cross_validated:
        labels = [one for one in dataset.records if one.is_label and one.split != "test"]
        truth += _unseen(labels, dataset, networks)
        answers |= _cross_validated(project, dataset, models, zero_shot)
    for name, found in answers.items():
        if rest := [label for label in truth if label.id not in found]:
            found |= {one.id: one for one in _saved_answers(project, models[name], rest, zero_shot)}
    return HeldOutAnswers(
        truth,
        [recording_of[label.video] for label in truth],
        {name: [found[label.id] for label in truth] for name, found in answers.items()},
        "labelled" if cross_validated else "test",
    )


def recording_numbers(dataset: Dataset) -> dict[str, int]:
    """For each video, a number that it shares with the other videos of its recording."""
    records = [*dataset.records, *dataset.rejected]
    found = recordings(records, dataset.videos)
    return {records[at].video: number for number, members in enumerate(found) for at in members}


def _unseen(labels: Sequence[Record], dataset: Dataset, models: Sequence[Path]) -> list[Record]:
    """Those from recordings of which no model has seen a video, or a remuxed copy of one."""
    digests = {digest for m in models if (p := Provenance.read(m)) for digest in p.trained_on}
    recording_of = recording_numbers(dataset)
    seen = {n for video, n in recording_of.items() if digests & video_digests(dataset, video)}
    return [label for label in labels if recording_of[label.video] not in seen]


def _cross_validated(
    project: Project, dataset: Dataset, models: Mapping[str, Path], zero_shot: ZeroShotGrounder
) -> dict[str, dict[str, Record]]:
    """By model and id, the answers that come from fitting a few-shot model again."""
    everything, settings = [*dataset.records, *dataset.rejected], project.params.few_shot
    used = [one for one in everything if one.split != "test" and not one.is_query]
    recipes = {NEW: Recipe(used, settings, zero_shot)}
    for name, folder in models.items():
        system, config = read_config(folder)
        if name == ZERO_SHOT:
            recipes[name] = Recipe([], settings, zero_shot)
        elif name != NEW and system == FEW_SHOT and (provenance := Provenance.read(folder)):
            known, base = set(provenance.labels), copy(zero_shot)
            base.min_score = config["zero_shot"]["min_score"]
            own = [record for record in used if label_digest(dataset, record) in known]
            recipes[name] = Recipe(
                own, FewShotSettings.parse(provenance.params[FEW_SHOT], folder), base
            )
    store = index_store(project.artifacts / INDEX, zero_shot.models.settings)
    recording_of = recording_numbers(dataset)
    found = refitted_answers(
        recipes, recording_of, lambda one: read_index(store.path(dataset.videos[one.video].digest))
    )
    # A refit only stands in for a version, which can answer all other recordings itself.
    for name in recipes.keys() - {NEW, ZERO_SHOT}:
        learned = {recording_of[record.video] for record in recipes[name].records}
        found[name] = {
            k: one for k, one in found[name].items() if recording_of[one.video] in learned
        }
    return found


def _saved_answers(
    project: Project, model: Path, labels: Sequence[Record], zero_shot: ZeroShotGrounder
) -> list[Record]:
    grounder = load_grounder(model)
    if (
        isinstance(grounder, ZeroShotGrounder)
        and grounder.models.settings == zero_shot.models.settings
    ):
        grounder.models = zero_shot.models  # Loading them takes longer than answering.
    queries = [label.unanswered() for label in labels]
    return predict(with_index(grounder, project_index(project)), project.data, queries)
