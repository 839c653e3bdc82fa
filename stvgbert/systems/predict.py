"""Answering records with a grounder, one pass per video."""

from collections.abc import Sequence
from pathlib import Path

from stvgbert.console import progress
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.systems.grounder import Grounder, Query
from stvgbert.tube import Tube
from stvgbert.video.probe import Video, VideoError, probe


def predict(grounder: Grounder, root: Path, records: Sequence[Record]) -> list[Record]:
    """`records` in order, each with the grounder's answer in place of its own."""
    answers, faults = predict_what_we_can(grounder, root, records)
    if faults:
        raise StvgbertError("\n".join(faults))
    return answers


def predict_what_we_can(
    grounder: Grounder, root: Path, records: Sequence[Record]
) -> tuple[list[Record], list[str]]:
    """The answers in order, and why the other records have none: one bad video costs no other."""
    places: dict[str, list[int]] = {}
    for index, record in enumerate(records):
        places.setdefault(record.video, []).append(index)
    answers: dict[int, Record] = {}
    faults = []
    for name, indices in progress(places.items(), "Grounding videos", len(places)):
        try:
            video, queries = probe(root / name), {}
            for index in indices:
                query = Query(records[index].sentence, records[index].segment)
                if fault := query.fault(video.frame_count):
                    faults.append(f"Record {records[index].id!r}: {fault}")
                else:
                    queries[index] = query
            tubes = grounder.ground_all(video.path, list(queries.values()))
        except VideoError as error:
            faults.append(f"Record {', '.join(repr(records[i].id) for i in indices)}: {error}")
            continue
        for index, tube in zip(queries, tubes, strict=True):
            answers[index] = prediction(records[index], tube, video)
    return [answers[index] for index in sorted(answers)], faults


def prediction(record: Record, tube: Tube, video: Video) -> Record:
    return record.answered(tube).replace(
        fps=video.fps, frame_count=video.frame_count, width=video.width, height=video.height
    )
