"""The rows of the papers' ablation tables, estimated over seeds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stvgbert.datasets.records import Record
from stvgbert.evaluation.metrics import SentenceScore
from stvgbert.reports.estimates import estimate, estimate_by_kind, leading, values_of
from stvgbert.systems.table import TRUE_SPAN

FULL = "full"
TITLES = {"stvgbert": "STVGBert's Table 3", "tube-matcher": "MGTV's Table 1"}
ROWS = {
    "stvgbert": {
        "no-tvg": "STVGBert w/o TVG branch",
        "no-svg": "STVGBert w/o SVG branch",
        "two-stage": "STVGBert-2Stage",
        "simple": "STVGBert-Simple",
        "published": "STVGBert",
        FULL: "+ our additions (full)",
        f"no-tvg{TRUE_SPAN}": "STVGBert w/o TVG branch + Tem. GT",
        f"simple{TRUE_SPAN}": "STVGBert-Simple + Tem. GT",
        f"published{TRUE_SPAN}": "STVGBert + Tem. GT",
        f"{FULL}{TRUE_SPAN}": "+ our additions + Tem. GT",
    },
    "tube-matcher": {
        "baseline": "baseline",
        "fo": "baseline+FO",
        "fo-fi": "baseline+FO+FI",
        "fo-fi-ge": "baseline+FO+FI+GE",
        "trimmed": "+ trimming",
        "features": "+ colour and motion features",
        "boxes": "+ closest positive and box refinement",
        FULL: "+ the index's sentence encoder (full)",
    },
}
"""In the papers' order, under the papers' names. Those that start with + are ours."""
GLOSSARIES = {
    "stvgbert": "TVG is the temporal branch, SVG the spatial one, and Tem. GT the true span. "
    "The rows that start with + are not the paper's.",
    "tube-matcher": "FO is the focal loss, FI the frozen language encoder, and GE the gender loss. "
    "The rows that start with + are not the paper's, and each adds to the row above it.",
}

RowScores = dict[str, list[SentenceScore]]
"""By row, the score of each test sentence in order."""


def summarise(
    system: str, truth: Sequence[Record], runs: Mapping[int, RowScores]
) -> dict[str, Any]:
    """Each row's estimate, its mean for each seed, and its paired difference from the full model.

    A sentence's scores are averaged over the seeds before videos are drawn.
    """
    scored = [row for row in ROWS[system] if all(row in run for run in runs.values())]
    by_seed = {row: [values_of(run[row]) for run in runs.values()] for row in scored}
    means = {row: np.mean(values, axis=0) for row, values in by_seed.items()}
    rows = {}
    for row, values in means.items():
        rows[row] = estimate_by_kind(truth, values)
        rows[row]["by_seed"] = [estimate(truth, one)[leading(rows[row])] for one in by_seed[row]]
        full = f"{FULL}{TRUE_SPAN}" if row.endswith(TRUE_SPAN) else FULL
        if row != full:
            rows[row]["against_full"] = estimate(truth, values - means[full])
    return {"seeds": list(runs), "rows": rows}
