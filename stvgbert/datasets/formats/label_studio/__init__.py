"""Label Studio's JSON tasks, with one sentence in each."""

from stvgbert.datasets.formats.label_studio.reader import read
from stvgbert.datasets.formats.label_studio.writer import write

__all__ = ["read", "write"]
