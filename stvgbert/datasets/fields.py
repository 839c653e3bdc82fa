"""The types of a record's fields, which accept values as people really write them."""

import struct
from functools import reduce
from operator import iadd
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator

from stvgbert.limits import MAX_FRAME, MAX_SENTENCE_LENGTH
from stvgbert.tube import Boxes


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a whole number")
    return value


def as_word(value: Any) -> Any:
    """As typed in a spreadsheet: in any case, with stray spaces, or left blank."""
    return (value.strip().lower() or None) if isinstance(value, str) else value


def _as_boxes(value: Any) -> Boxes:
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value, dtype=float).reshape(-1, 4)
    try:
        if isinstance(value, list) and set(map(len, value)) <= {4}:
            # Twice as quick as NumPy, which would also take null and text for numbers.
            packed = struct.pack(f"{4 * len(value)}d", *reduce(iadd, value, []))
            return np.frombuffer(bytearray(packed)).reshape(-1, 4)
    except (TypeError, struct.error):
        pass
    raise ValueError("must be a list of [x1, y1, x2, y2], all unquoted numbers")


Whole = Annotated[int, Field(ge=-MAX_FRAME, le=MAX_FRAME), BeforeValidator(_not_boolean)]
Sentence = Annotated[str, Field(max_length=MAX_SENTENCE_LENGTH)]
BoxList = Annotated[Boxes, PlainValidator(_as_boxes)]
