"""The table of false alarms and misses, for a test set that holds absent truth."""

from collections.abc import Mapping

from stvgbert.reports.estimates import Estimate
from stvgbert.reports.layout import Cell, Column, Row, Table

COLUMNS = {
    "n_absent": ("Absent sentences", "d"),
    "false_alarms": ("False alarms", ".2f"),
    "misses": ("Misses", ".2f"),
    "presence_auroc": ("Presence AUROC", ".3f"),
}
"""By key in a metrics file, the heading and the number format."""
NOTE = (
    "False alarms are the percentage of absent sentences that got a tube, and misses the "
    "percentage of the other sentences that got none. The AUROC, from 0 to 1, says how well the "
    "score tells the two apart."
)


def presence_tables(systems: Mapping[str, Estimate], title: str) -> list[Table]:
    rows = [
        Row(name, _cells(figures), "main")
        for name, figures in systems.items()
        if "n_absent" in figures
    ]
    columns = [Column(heading) for heading, _ in COLUMNS.values()]
    return [Table(title, "Method", columns, rows, NOTE)] if rows else []


def _cells(figures: Estimate) -> list[Cell]:
    return [
        Cell(format(figures[key], number_format)) if key in figures else Cell()
        for key, (_, number_format) in COLUMNS.items()
    ]
