"""What the figures mean, in words."""

from collections.abc import Iterator

from stvgbert.evaluation.paired import MIN_RECORDINGS
from stvgbert.reports.content import Report
from stvgbert.reports.estimates import MEASURES, Estimate, leading

ZERO_SHOT = "zero-shot"
MEANINGS = (
    "vIoU is how well an answer overlaps the truth in time and space together, and tIoU in time "
    "alone: 100 is perfect, and m_ is the mean over sentences. vIoU@0.3 is the share of sentences "
    "whose vIoU is above 30, so roughly right, and vIoU@0.5 above 50, so good."
)


def own_answer_warnings(report: Report) -> Iterator[str]:
    for system, figures in report.systems.items():
        if count := figures.get("own_answers"):
            yield (
                f"{count} of the {figures['n']} test labels are {system}'s own answers, accepted "
                "unchanged. It scores 100 on those however good it is, so these figures favour it."
            )


def verdicts(report: Report) -> Iterator[str]:
    """One for each system that scores below a baseline, if there are enough recordings to tell."""
    if not report.systems:
        return
    # Recorded metrics alone do not count recordings, but there are no more of them than sentences.
    count = report.recordings.get("test", min(one["n"] for one in report.systems.values()))
    if count < MIN_RECORDINGS:
        yield (
            "The test split is too small to say which system is better: that takes labels on "
            f"{MIN_RECORDINGS} recordings or more."
        )
        return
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
            if baseline and _earned(baseline, key) > figures[key]
        ]
        if better:
            yield (
                f"{system} scores {figures[key]:.2f} {MEASURES[key]} on the test split, and loses "
                f"to {', and to '.join(better)}."
            )


def _earned(figures: Estimate, key: str) -> float:
    """The mean score, without the points that a system got from labels that are its own answers."""
    sentences = figures.get("n_with_boxes" if key == "m_viou" else "n", 1)
    return float(figures.get(key, 0) - 100 * figures.get("own_answers", 0) / sentences)
