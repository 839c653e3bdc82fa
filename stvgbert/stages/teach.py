"""The `teach` stage: a teacher answers the queries that the networks may train on."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from stvgbert.console import say
from stvgbert.datasets.dataset import Dataset
from stvgbert.datasets.recordings import given_split, recordings
from stvgbert.datasets.records import Record, Split, wording, write_records
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic, remove
from stvgbert.project.project import TAUGHT_ANSWERS, Project
from stvgbert.registry.provenance import Provenance, video_digests
from stvgbert.systems.few_shot.settings import FEW_SHOT
from stvgbert.systems.table import ZERO_SHOT

IN_SERVICE = "in-service"


def run(project: Project) -> None:
    name, dataset = project.params.teacher.model, project.dataset()
    queries = teachable(dataset) if name else []
    answers: list[Record] = []
    provenance = None
    if name and queries:
        answers, provenance = _answers(project, dataset, name, queries)
    with atomic(project.taught) as scratch:
        scratch.mkdir()
        write_records(scratch / TAUGHT_ANSWERS, answers)
        if provenance:
            provenance.write(scratch)
        remove(project.taught)
    if queries:
        say(f"The teacher, {name}, found a tube for {len(answers)} of {len(queries)} queries.")
    elif name:
        say("The teacher has nothing to answer. Add records with only a video and a sentence.")


def teachable(dataset: Dataset) -> list[Record]:
    """The queries of the recordings that have no part in validation or test.

    A question that a person has answered is left out, since the teacher might contradict them.
    """
    judged = {_question(one) for one in (*dataset.records, *dataset.rejected) if not one.is_query}
    records = _of_recordings_in((None, "train"), dataset)
    return [one for one in records if one.is_query and _question(one) not in judged]


def _question(record: Record) -> tuple[object, ...]:
    return record.video, record.segment, *wording(record.sentence)


def _of_recordings_in(splits: Container[Split | None], dataset: Dataset) -> list[Record]:
    """Labels and queries, by their recording's split. A query seldom states one itself."""
    records = [*dataset.records, *dataset.rejected, *dataset.set_aside]
    places = [
        place
        for members in recordings(records, dataset.videos)
        if given_split(records[place] for place in members) in splits
        for place in members
    ]
    return [records[at] for at in sorted(places) if at < len(dataset.records)]


def _answers(
    project: Project, dataset: Dataset, name: str, queries: list[Record]
) -> tuple[list[Record], Provenance | None]:
    """A refusal is left out: teachers miss too often for it to count as absent truth.

    So is an answer with a score of 0, which would take training time and weigh nothing.
    """
    # Imported late, since most projects have no teacher.
    from stvgbert.registry.video_index import project_index, with_index
    from stvgbert.systems.loading import load_grounder
    from stvgbert.systems.predict import predict

    with _teacher(project, name) as folder:
        provenance = Provenance.read(folder)
        seen = set(provenance.trained_on if provenance else ())
        for record in _of_recordings_in(["test"], dataset):
            if seen & video_digests(dataset, record.video):
                raise StvgbertError(
                    f"The teacher {name} learned from {record.video}, which is a test video here, "
                    "and would pass that on. Name another in `teacher.model`."
                )
        grounder = with_index(load_grounder(folder), project_index(project))
        answers = predict(grounder, dataset.root, queries)
    project.require_unchanged(dataset, answers)
    useful = (one for one in answers if one.end_frame and one.confidence)
    return [one.replace(split="train") for one in useful], provenance


@contextmanager
def _teacher(project: Project, name: str) -> Iterator[Path]:
    """The folder of its saved model."""
    from stvgbert.index.store import StoredIndex
    from stvgbert.nn.hub import model_folder
    from stvgbert.nn.saving import write_config
    from stvgbert.registry.index import model_in_service
    from stvgbert.registry.video_index import project_index
    from stvgbert.stages.trainers.few_shot import learn
    from stvgbert.systems.zero_shot.grounder import untrained
    from stvgbert.video.probe import probe

    if name == IN_SERVICE:
        if not (folder := model_in_service(project.root)):
            raise StvgbertError("No model is in service. Name another in `teacher.model`.")
        yield folder
    elif name in (ZERO_SHOT, FEW_SHOT):
        # DVC has no conditions, so this stage cannot depend on the stages that make these two.
        with TemporaryDirectory() as scratch:
            folder, settings = Path(scratch, name), project.params.zero_shot
            if name == ZERO_SHOT:
                write_config(folder, ZERO_SHOT, settings)
            else:
                zero_shot = untrained(settings)
                index_of = StoredIndex(project_index(project), zero_shot.models).index_of
                learn(
                    project,
                    folder,
                    zero_shot,
                    lambda one: index_of(probe(project.data / one.video)),
                )
            yield folder
    else:
        yield model_folder(name)
