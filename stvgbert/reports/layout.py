"""A table, and its form in a terminal and in Markdown."""

from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple


class Column(NamedTuple):
    name: str
    group: str = ""
    """Neighbours in one group share a heading."""


class Cell(NamedTuple):
    text: str = "-"
    interval: str = ""
    leading: bool = False
    """Whether it is the figure to judge by. Where room is short, only those show an interval."""

    def __str__(self) -> str:
        return f"{self.text} [{self.interval}]" if self.leading and self.interval else self.text


class Row(NamedTuple):
    label: str
    cells: list[Cell]
    style: Literal["plain", "main", "reference"] = "plain"


@dataclass(frozen=True)
class Table:
    title: str
    corner: str
    """The heading of the rows' labels."""
    columns: list[Column]
    rows: list[Row]
    note: str = ""

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each shared heading with its number of columns; none if no column has one."""
        names = [column.group for column in self.columns]
        return [(name, len(list(run))) for name, run in groupby(names)] if any(names) else []

    def lines(self) -> list[list[str]]:
        return [[row.label, *map(str, row.cells)] for row in self.rows]


def as_text(table: Table) -> str:
    """Aligned with spaces and never cut to the terminal's width, so no figure is lost in a log."""
    head = [[table.corner, *(column.name for column in table.columns)]]
    if table.groups:
        starts = [text for name, count in table.groups for text in [name, *[""] * (count - 1)]]
        head.insert(0, ["", *starts])
    widths = [max(map(len, column)) for column in zip(*head, *table.lines(), strict=True)]
    grid = [*head, ["-" * width for width in widths], *table.lines()]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in grid]
    return "\n".join([table.title, *lines, table.note]).rstrip()


def as_markdown(table: Table) -> str:
    names = [f"{column.group} {column.name}".strip() for column in table.columns]
    grid = [[table.corner, *names], ["---", *["---:"] * len(names)], *table.lines()]
    lines = "\n".join(f"| {' | '.join(line)} |" for line in grid)
    return f"### {table.title}\n\n{lines}\n\n{table.note}".rstrip()
