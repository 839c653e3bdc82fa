"""What the figures mean, in words."""

from collections.abc import Iterator

from stvgbert.reports.content import Report
from stvgbert.reports.estimates import MEASURES, leading

ZERO_SHOT = "zero-shot"
MEANINGS = (
    "vIoU is how well an answer overlaps the truth in time and space together, and tIoU in time "
    "alone: 100 is perfect, and m_ is the mean over sentences. vIoU@0.3 is the share of sentences "
    "whose vIoU is above 30, so roughly right, and vIoU@0.5 above 50, so good."
)


def verdicts(report: Report) -> Iterator[str]:
    """One for each system that scores below a baseline."""
    for system, figures in report.systems.items():
        key, own = leading(figures), figures.get("baselines", {})
        baselines = {
            ZERO_SHOT + ", which needs no labels": report.systems.get(ZERO_SHOT),
            "answering with the whole frame and segment": own.get("whole_frame"),
            "itself when given another video's sentence": own.get("other_sentences"),
        }
        better = [
            f"{name} ({baseline[key]:.2f})"
            for name, baseline in baselines.items()
            if baseline and baseline.get(key, 0) > figures[key]
        ]
        if better:
            yield (
                f"{system} scores {figures[key]:.2f} {MEASURES[key]} on the test split, and loses "
                f"to {', and to '.join(better)}."
            )
