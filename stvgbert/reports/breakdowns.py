"""Where a system gains and loses its points."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from stvgbert.datasets.records import Record
from stvgbert.reports.estimates import KINDS, Estimate, Values, estimate
from stvgbert.tube import box_area

Groups = dict[str, NDArray[np.bool_]]
"""By label, which sentences belong."""


def breakdowns(
    truth: Sequence[Record], box_sizes: Sequence[float], values: Values
) -> dict[str, dict[str, Estimate]]:
    """By sentence kind, tube length and box size. `truth` carries its videos' facts.

    `box_sizes` holds the `percent_of_picture` of each record.
    """
    kinds = np.array([_kind(record) for record in truth])
    groupings = {
        "sentence_kind": {kind: kinds == kind for kind in KINDS},
        "tube_length": _thirds([_seconds(record) for record in truth], " s"),
        "box_size": _thirds(box_sizes, "% of the picture"),
    }
    return {
        name: {label: estimate(truth, values, mask) for label, mask in groups.items() if mask.any()}
        for name, groups in groupings.items()
    }


def losses(values: Values) -> dict[str, float]:
    """100 points in three parts, over the sentences with boxes.

    With perfect boxes vIoU equals tIoU. So the span costs 100 - tIoU, and the boxes tIoU - vIoU.
    """
    boxed = values[~np.isnan(values[:, 0])]
    if not len(boxed):
        return {}
    viou, *_, tiou = boxed.mean(axis=0).tolist()
    return {"kept": round(viou, 2), "space": round(tiou - viou, 2), "time": round(100 - tiou, 2)}


def _kind(record: Record) -> str:
    asks = record.sentence.rstrip().endswith("?")
    return record.kind or ("interrogative" if asks else "declarative")


def _seconds(record: Record) -> float:
    assert record.span and record.fps
    return (record.span[1] - record.span[0]) / record.fps


def percent_of_picture(record: Record) -> float:
    """The mean area of the record's boxes, or NaN if it has none."""
    assert record.width and record.height
    if record.boxes is None:
        return np.nan
    return float(100 * box_area(record.boxes).mean() / (record.width * record.height))


def _thirds(amounts: Sequence[float], unit: str) -> Groups:
    """Three groups of about one size, cut at round figures. NaN belongs to none."""
    array = np.array(amounts)
    if np.isnan(array).all():
        return {}
    cuts = sorted({float(f"{cut:.2g}") for cut in np.nanquantile(array, [1 / 3, 2 / 3])})
    groups = {f"under {cuts[0]:g}{unit}": array < cuts[0]}
    for low, high in pairwise(cuts):
        groups[f"{low:g} to {high:g}{unit}"] = (low <= array) & (array < high)
    return groups | {f"at least {cuts[-1]:g}{unit}": array >= cuts[-1]}
