"""Answering records with a grounder, one pass per video."""

from collections.abc import Sequence
from pathlib import Path

from stvgbert.console import progress
from stvgbert.datasets.records import Record
from stvgbert.systems.grounder import Grounder, Query
from stvgbert.tube import Tube
from stvgbert.video.probe import Video, probe


def predict(grounder: Grounder, root: Path, records: Sequence[Record]) -> list[Record]:
    """`records` in order, each with the grounder's answer in place of its own."""
    places: dict[str, list[int]] = {}
    for index, record in enumerate(records):
        places.setdefault(record.video, []).append(index)
    answers = list(records)
    for video, indices in progress(places.items(), "Grounding videos", len(places)):
        queries = [Query(records[index].sentence, records[index].segment) for index in indices]
        tubes = grounder.ground_all(root / video, queries)
        for index, tube in zip(indices, tubes, strict=True):
            answers[index] = prediction(records[index], tube, probe(root / video))
    return answers


def prediction(record: Record, tube: Tube, video: Video) -> Record:
    return record.answered(tube).replace(
        fps=video.fps, frame_count=video.frame_count, width=video.width, height=video.height
    )
