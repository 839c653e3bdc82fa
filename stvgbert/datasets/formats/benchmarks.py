"""A benchmark as it was downloaded."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from stvgbert.datasets.formats import hcstvg, vidstg
from stvgbert.datasets.formats.context import Context, located, with_unique_ids
from stvgbert.datasets.formats.videos import Videos
from stvgbert.datasets.records import BadLine, Record

READERS = {"vidstg": vidstg.read, "hcstvg": hcstvg.read}


def read_benchmark(format: Literal["vidstg", "hcstvg"], root: Path) -> Iterator[Record | BadLine]:
    """Every sentence of a benchmark unpacked anywhere beneath `root`, going on past bad entries.

    Video paths lead from `root`. A `BadLine`'s reason names its file, its entry and the remedy.
    """
    context = Context(Videos(root, search=True))
    yield from located(with_unique_ids(READERS[format](root, context)), context.videos, root)
    context.report()
