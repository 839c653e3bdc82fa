"""The answer that takes no model, against which a score is read."""

import numpy as np

from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError


def whole_frame(record: Record) -> Record:
    """The whole picture for the whole segment, from the video facts that validation fills in."""
    if record.frame_count is None or record.width is None or record.height is None:
        raise StvgbertError(f"Record {record.id!r} needs frame_count, width and height.")
    start, end = record.segment or (0, record.frame_count)
    boxes = np.tile([0.0, 0.0, record.width, record.height], (end - start, 1))
    return record.unanswered().replace(start_frame=start, end_frame=end, boxes=boxes)
