"""VidSTG: sentences and spans, joined to VidOR's boxes."""

from stvgbert.datasets.formats.vidstg.reader import read
from stvgbert.datasets.formats.vidstg.writer import write

__all__ = ["read", "write"]
