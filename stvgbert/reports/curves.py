"""Training curves and learning curves."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stvgbert.reports.learning import COLUMNS, Curve

STYLE: Any = {
    "axes.edgecolor": "#b8bfca",
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#e8ebf0",
    "legend.frameon": False,
    "svg.hashsalt": "stvgbert",  # The same history gives the same bytes.
}


def training_curves(history: Mapping[str, Any]) -> bytes:
    """An SVG of a model's history: its losses, and its validation scores with the kept epoch."""
    epochs = history["epochs"]
    parts = [key for key in epochs[0] if key.endswith("_loss")]
    panels = {
        "Training loss": {"loss": "total", **{key: key.removesuffix("_loss") for key in parts}},
        "Validation, percent": {"val_m_viou": "m_vIoU", "val_m_tiou": "m_tIoU"},
    }
    with rc_context(STYLE):
        figure = Figure((10.5, 2.8), layout="constrained")
        for axes, (title, lines) in zip(figure.subplots(1, 2), panels.items(), strict=True):
            for key, label in lines.items():
                points = [(row["epoch"], row[key]) for row in epochs if key in row]
                axes.plot(*zip(*points, strict=True), marker=".", label=label)
            axes.axvline(history["best_epoch"], color="grey", linestyle=":", label="epoch kept")
            axes.set(title=title, xlabel="epoch", xlim=(0, len(epochs) + 1), ylim=(0, None))
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        return _svg(figure)


def learning_curve(curve: Curve) -> bytes:
    """An SVG of the held-out scores by the number of labels."""
    with rc_context(STYLE):
        figure = Figure((10.5, 2.8), layout="constrained")
        axes, labels = figure.subplots(), [point["labels"] for point in curve]
        for key in (key for key in COLUMNS if key in curve[0]):
            axes.plot(labels, [point[key] for point in curve], marker="o", label=COLUMNS[key])
        axes.set(title="Held-out recordings, percent", xlabel="labels", ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        return _svg(figure)


def _svg(figure: Figure) -> bytes:
    svg = BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()
