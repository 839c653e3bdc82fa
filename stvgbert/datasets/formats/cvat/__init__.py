"""CVAT for video 1.1, as XML or as the zip that CVAT exports."""

from stvgbert.datasets.formats.cvat.document import SUFFIXES
from stvgbert.datasets.formats.cvat.reader import read
from stvgbert.datasets.formats.cvat.writer import write

__all__ = ["SUFFIXES", "read", "write"]
