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
from stvgbert.systems.few_shot.examples import Example, read_examples
from stvgbert.systems.few_shot.grounder import save
from stvgbert.systems.few_shot.learning_curve import learning_curve
from stvgbert.systems.few_shot.settings import FEW_SHOT, LEARNING_CURVE, FewShotSettings
from stvgbert.systems.few_shot.training import train
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder, untrained


def run(project: Project, name: str) -> None:
    videos, store = load_videos(project.dataset_folder), index.job(project).store
    zero_shot, folder = untrained(project.params.zero_shot), project.model(name)
    examples = learn(
        project, folder, zero_shot, lambda one: read_index(store.path(videos[one.video].digest))
    )
    write_json(
        folder / LEARNING_CURVE, learning_curve(examples, zero_shot, project.params.few_shot)
    )


def learn(
    project: Project,
    folder: Path,
    zero_shot: ZeroShotGrounder,
    index_of: Callable[[Record], VideoIndex],
) -> list[Example]:
    """Save a model in `folder`, and return what it learned from."""
    dataset = project.dataset()
    settings: FewShotSettings = project.params.few_shot
    recording_of, everything = recording_numbers(dataset), [*dataset.records, *dataset.rejected]
    # Cross-validation does the choosing, so the validation labels are learned from too.
    used = [one for one in everything if one.split != "test" and not one.is_query]
    examples = read_examples(used, lambda one: recording_of[one.video], index_of, zero_shot)
    learned, pulls = train(examples, settings)
    save(folder, zero_shot, learned, pulls)
    provenance = Provenance.of(dataset, used, project.params.shaping(FEW_SHOT))
    provenance.write(folder)

    taught = ", ".join(pulls) or "nothing that holds on other recordings, so it equals zero-shot"
    say(f"From {len(used)} reviewed records, {folder.name} learned: {taught}.")
    if missed := [record.id for example in examples for record in example.missed]:
        say(
            f"{len(missed)} labels, such as {missed[0]!r}, match no track of the index and taught "
            "nothing. `stvgbert render` shows whether they lie where they should."
        )
    return examples
