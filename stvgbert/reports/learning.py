"""The learning curve as a table, with what it suggests."""

from collections.abc import Mapping, Sequence
from typing import Any

from stvgbert.evaluation.paired import MIN_RECORDINGS
from stvgbert.reports.estimates import MEASURES, leading
from stvgbert.reports.layout import Cell, Column, Row, Table

Curve = Sequence[Mapping[str, Any]]
"""Points in order of `labels`, each with `n` and the measures."""

COLUMNS = {"m_viou": "m_vIoU", "m_tiou": "m_tIoU", "false_alarms": "False alarms"}
WORTHWHILE_GAIN = 1.0
"""In points."""


def learning_table(curve: Curve, title: str, recordings: int) -> Table:
    keys = [key for key in COLUMNS if key in curve[0]]
    rows = [Row(str(one["labels"]), [Cell(f"{one[key]:.2f}") for key in keys]) for one in curve]
    before, last, key = curve[-2], curve[-1], leading(curve[-1])
    gain = last[key] - before[key]
    if recordings < MIN_RECORDINGS:
        outlook = f"{recordings} recordings are too few to say what more labels would bring."
    elif gain >= WORTHWHILE_GAIN:
        outlook = "More labels will probably pay."
    else:
        outlook = "More labels of the same kind may add little."
    note = (
        f"By cross-validation over recordings outside the test split, on {last['n']} sentences; "
        f"with 0 labels it is zero-shot, which scores 100 on any of its hits that were accepted "
        f"unchanged. Going from {before['labels']} labels to {last['labels']} "
        f"changed {MEASURES[key]} by {gain:+z.1f} points. {outlook}"
    )
    return Table(title, "Labels", [Column(COLUMNS[key]) for key in keys], rows, note)
