"""Getting answers from each compared model on recordings that neither taught it nor chose it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from stvgbert.datasets.dataset import Dataset
from stvgbert.datasets.recordings import recordings
from stvgbert.datasets.records import Record
from stvgbert.project.project import Project
from stvgbert.registry.promotion import HeldOutAnswers
from stvgbert.registry.provenance import Provenance, video_digests
from stvgbert.registry.video_index import project_index, with_index
from stvgbert.systems.loading import load_grounder
from stvgbert.systems.predict import predict


def held_out(project: Project, dataset: Dataset, models: Mapping[str, Path]) -> HeldOutAnswers:
    """Validation chose each network's epoch, so networks are compared on the test split."""
    recording_of = recording_numbers(dataset)
    seen = seen_recordings(dataset, recording_of, list(models.values()))
    truth = [
        record
        for record in dataset.split("test")
        if record.is_label and recording_of[record.video] not in seen
    ]
    answers = {name: _answers(project, model, truth) for name, model in models.items()}
    return HeldOutAnswers(truth, [recording_of[one.video] for one in truth], answers, "test")


def recording_numbers(dataset: Dataset) -> dict[str, int]:
    """For each video, a number that it shares with the other videos of its recording."""
    records = [*dataset.records, *dataset.rejected]
    found = recordings(records, dataset.videos)
    return {records[at].video: number for number, members in enumerate(found) for at in members}


def seen_recordings(
    dataset: Dataset, recording_of: Mapping[str, int], models: Sequence[Path]
) -> set[int]:
    """The recordings of which any of the models has seen a video, or a remuxed copy of one."""
    seen = {digest for m in models if (p := Provenance.read(m)) for digest in p.trained_on}
    return {
        number for video, number in recording_of.items() if seen & video_digests(dataset, video)
    }


def _answers(project: Project, model: Path, truth: Sequence[Record]) -> list[Record]:
    if not truth:
        return []
    grounder = with_index(load_grounder(model), project_index(project))
    return predict(grounder, project.data, [record.unanswered() for record in truth])
