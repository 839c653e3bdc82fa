"""Scoring the saved test answers again for the report, without keeping their boxes.

A benchmark's boxes come to gigabytes, so labels and answers are read side by side, in batches.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from stvgbert.datasets.dataset import RECORDS, SET_ASIDE, Dataset, load_videos
from stvgbert.datasets.records import Record, iter_records, read_records, records_on_lines
from stvgbert.evaluation.baselines import whole_frame
from stvgbert.evaluation.metrics import SentenceScore, score_sentences
from stvgbert.project.project import Project
from stvgbert.reports.breakdowns import percent_of_picture
from stvgbert.reports.cases import Case, best_and_worst
from stvgbert.stages.evaluate import TEST_PREDICTIONS

BATCH = 256
ALL_FIELDS = set(Record.model_fields)


@dataclass
class SavedAnswers:
    """One system's. `scores` has one for each test record with a span."""

    file: Path
    protocol: str
    unread: Iterator[Record]
    scores: list[SentenceScore] = field(default_factory=list)


class ScoredTestSplit:
    """The dataset without its boxes, and the scores of the answers to its test split.

    `systems` holds those whose answers are to exactly today's test records.
    """

    def __init__(self, project: Project, metrics: Mapping[str, Mapping[str, Any]]) -> None:
        folder = project.dataset_folder
        self._file = folder / RECORDS
        self.dataset = Dataset(
            project.data, [], load_videos(folder), read_records(folder / SET_ASIDE)
        )
        self.truth: list[Record] = []
        """The test records that have a span."""
        self.box_sizes: list[float] = []
        self._lines: list[tuple[int, int]] = []
        """For each of `truth`, its line in the dataset and its answer's line."""
        self.systems = {
            system: SavedAnswers(file, figures.get("protocol", "official"), iter_records(file))
            for system, figures in metrics.items()
            if (file := project.predictions(system) / TEST_PREDICTIONS).exists()
        }
        self.whole_frame: dict[str, list[SentenceScore]] = {
            answers.protocol: [] for answers in self.systems.values()
        }
        """By protocol."""
        labels = self._test_labels()
        while batch := list(islice(labels, BATCH)):
            self._score(batch)
        self.systems = {name: one for name, one in self.systems.items() if not any(one.unread)}

    def cases(self, system: str) -> dict[str, list[Case]]:
        """The system's best and worst, whose boxes are read again."""
        answers = self.systems[system]
        ends = best_and_worst(self.truth, answers.scores)
        chosen = [at for positions in ends.values() for at in positions]
        labels = records_on_lines(self._file, [self._lines[at][0] for at in chosen])
        predictions = records_on_lines(answers.file, [self._lines[at][1] for at in chosen])
        found = dict(zip(chosen, zip(labels, predictions, strict=True), strict=True))
        return {end: [Case(*found[at], answers.scores[at]) for at in ends[end]] for end in ends}

    def _test_labels(self) -> Iterator[Record]:
        """These are what `evaluate` answers. Reading them fills in the dataset and `truth`."""
        answer_line = 0
        for line, record in enumerate(iter_records(self._file), 1):
            self.dataset.records.append(without_boxes := _without_boxes(record))
            if record.split == "test" and not record.is_query:
                answer_line += 1
                if record.span:
                    self.truth.append(without_boxes)
                    self.box_sizes.append(percent_of_picture(record))
                    self._lines.append((line, answer_line))
                yield record

    def _score(self, labels: list[Record]) -> None:
        truth = [label for label in labels if label.span]
        for system, answers in list(self.systems.items()):
            given = list(islice(answers.unread, len(labels)))
            if list(map(question, given)) == list(map(question, labels)):
                answers.scores += score_sentences(truth, given, answers.protocol).values()
            else:
                del self.systems[system]
        for protocol, scores in self.whole_frame.items():
            scores += score_sentences(truth, map(whole_frame, truth), protocol).values()


def _without_boxes(record: Record) -> Record:
    """The copies share one set of field names, which is otherwise a third of a record's memory."""
    return Record.model_construct(ALL_FIELDS, **(vars(record) | {"boxes": None}))


def question(record: Record) -> tuple[object, ...]:
    """What a label shares with an answer to it."""
    return record.id, record.video, record.sentence, record.segment
