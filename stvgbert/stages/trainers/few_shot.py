"""The `train-few-shot` stage."""

from collections.abc import Callable
from pathlib import Path

from stvgbert.console import say
from stvgbert.datasets.dataset import load_videos
from stvgbert.datasets.records import Record
from stvgbert.files import write_json
from stvgbert.index.entry import VideoIndex
from stvgbert.index.entry_file import read_index
from stvgbert.project.project import Project
from stvgbert.registry.held_out import recording_numbers
from stvgbert.registry.provenance import Provenance
from stvgbert.stages import index
from stvgbert.systems.few_shot.examples import read_examples
from stvgbert.systems.few_shot.grounder import save
from stvgbert.systems.few_shot.learning_curve import learning_curve
from stvgbert.systems.few_shot.settings import FEW_SHOT, LEARNING_CURVE, FewShotSettings
from stvgbert.systems.few_shot.training import train
from stvgbert.systems.zero_shot.grounder import untrained


def run(project: Project, name: str) -> None:
    videos, store = load_videos(project.dataset_folder), index.job(project).store
    learn(
        project, project.model(name), lambda one: read_index(store.path(videos[one.video].digest))
    )


def learn(project: Project, folder: Path, index_of: Callable[[Record], VideoIndex]) -> None:
    dataset, zero_shot = project.dataset(), untrained(project.params.zero_shot)
    settings: FewShotSettings = project.params.few_shot
    recording_of, everything = recording_numbers(dataset), [*dataset.records, *dataset.rejected]
    # Cross-validation does the choosing, so the validation labels are learned from too.
    used = [one for one in everything if one.split != "test" and not one.is_query]
    examples = read_examples(used, lambda one: recording_of[one.video], index_of, zero_shot)
    learned, pulls = train(examples, settings)
    save(folder, zero_shot, learned, pulls)
    write_json(folder / LEARNING_CURVE, learning_curve(examples, zero_shot, settings))
    provenance = Provenance.of(dataset, used, project.params.shaping(FEW_SHOT))
    provenance.write(folder)

    taught = ", ".join(pulls) or "nothing that holds on other recordings, so it equals zero-shot"
    say(f"From {len(used)} reviewed records, {folder.name} learned: {taught}.")
    if missed := [record.id for example in examples for record in example.missed]:
        say(
            f"{len(missed)} labels, such as {missed[0]!r}, match no track of the index and taught "
            "nothing. `stvgbert render` shows whether they lie where they should."
        )
