"""Scoring one file of records against another, with faults traced to their file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stvgbert.console import say
from stvgbert.datasets.records import HOW_TO_SAY_REVIEWED, Record, UnreadableRecord, iter_records
from stvgbert.errors import StvgbertError
from stvgbert.evaluation.metrics import PredictionError, score


def score_files(truth: Path, predicted: Path, protocol: str, split: str | None) -> dict[str, Any]:
    records = list(iter_records(truth))
    labels = [record for record in records if split in (None, record.split)]
    if not labels:
        which = f" whose split is {split!r}" if split else ""
        raise StvgbertError(f"{truth} holds no records{which}. Give a file that does.")
    known = {record.id for record in records}
    unknown: list[str] = []

    def predictions() -> Iterator[Record]:
        for record in iter_records(predicted):
            if record.id not in known:
                unknown.append(record.id)
            yield record

    try:
        result = score(labels, predictions(), protocol)
    except UnreadableRecord:
        raise
    except StvgbertError as error:
        culprit = predicted if isinstance(error, PredictionError) else truth
        raise StvgbertError(f"{culprit}: {error}") from None
    if unknown:
        say(
            f"{predicted}: ignored {len(unknown)} with an id that {truth} lacks, such as "
            f"{unknown[0]!r}. Predictions are matched by id."
        )
    if unreviewed := sum(record.is_unreviewed for record in labels):
        say(f"{truth}: left out {unreviewed} unreviewed prediction(s). {HOW_TO_SAY_REVIEWED}")
    if result["missing"]:
        say(f"{predicted} lacks {result['missing']} of {result['n']} sentences. They score 0.")
    if lacking := result.get("missing_absent"):
        say(
            f"{predicted} lacks {lacking} of {result['n_absent']} absent sentences. They count as "
            "false alarms; to say that nothing fits, predict start_frame 0 and end_frame 0."
        )
    return result
