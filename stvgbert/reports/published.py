"""Figures quoted from papers, in percent, keyed as in a metrics file."""

from typing import Any

VIDSTG, HCSTVG_1, HCSTVG_2 = "VidSTG", "HC-STVG v1", "HC-STVG v2"

Figures = dict[str, Any]


def _figures(*values: float) -> Figures:
    return dict(zip(("m_viou", "viou@0.3", "viou@0.5"), values, strict=False))


def _by_kind(declarative: float, interrogative: float) -> Figures:
    return {"declarative": _figures(declarative), "interrogative": _figures(interrogative)}


METHODS: dict[str, dict[str, Figures]] = {
    VIDSTG: {
        "STVGBert": {
            "declarative": _figures(23.97, 30.91, 18.39),
            "interrogative": _figures(22.51, 25.97, 15.95),
        },
        "TubeDETR": _by_kind(30.4, 25.7),
        "CG-STVG": _by_kind(34.0, 29.0),
        "TA-STVG": _by_kind(34.4, 29.5),
    },
    HCSTVG_1: {
        "STVGBert": _figures(20.42, 29.37, 11.31),
        "TubeDETR": _figures(32.4),
        "CG-STVG": _figures(38.4),
        "TA-STVG": _figures(39.1),
    },
    HCSTVG_2: {
        "MGTV, challenge entry": _figures(30.02),
        "TubeDETR": _figures(36.4),
        "CG-STVG": _figures(39.5),
        "TA-STVG": _figures(40.2),
    },
}

ABLATIONS: dict[tuple[str | None, str], dict[str, Figures]] = {
    (VIDSTG, "stvgbert"): {
        "no-tvg": _by_kind(18.94, 17.54),
        "no-svg": _by_kind(7.21, 6.98),
        "two-stage": _by_kind(22.51, 21.05),
        "simple": _by_kind(21.27, 19.87),
        "published": _by_kind(23.97, 22.51),
        "no-tvg+true-span": _by_kind(45.69, 42.95),
        "simple+true-span": _by_kind(41.75, 39.12),
        "published+true-span": _by_kind(47.25, 44.12),
    },
    (HCSTVG_2, "tube-matcher"): {
        "baseline": _figures(27.75),
        "fo": _figures(28.80),
        "fo-fi": _figures(29.06),
        "fo-fi-ge": _figures(30.02),
    },
}
"""By the benchmark that the paper ran it on, and the system."""
