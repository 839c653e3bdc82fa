"""Why a sentence got its answer, in words."""

from collections.abc import Sequence

from stvgbert.index.entry import VideoIndex
from stvgbert.systems.zero_shot.question import Question
from stvgbert.systems.zero_shot.ranking import Candidate
from stvgbert.systems.zero_shot.weights import Weights

NOTABLE = 0.1
"""In log odds. Smaller contributions are not listed."""


def explain(
    question: Question,
    candidates: Sequence[Candidate],
    index: VideoIndex,
    weights: Weights,
    min_score: float,
) -> str:
    told, cues = question.description, question.description.cues
    read = {
        "kind": told.subject.kind or "any thing",
        "appearance": question.appearance and question.appearance.text,
        "action": question.action and question.action.text,
        "partner": told.partner and told.partner.caption,
        "excluded": "; ".join(thing.caption for thing in told.excluded),
        "direction": cues.direction,
        "place": cues.place,
        "posture": cues.posture,
        "change": cues.vertical,
        "events": ", ".join(sorted(cues.events)),
    }
    lines = [f"Searched for: {question.caption.text}"]
    lines += [f"  {name}: {value}" for name, value in read.items() if value]
    for rank, candidate in enumerate(candidates, 1):
        tube = candidate.tube(index)
        start, end = index.times[list(tube.span)]
        box = ", ".join(f"{side:.0f}" for side in tube.boxes[len(tube) // 2])
        verdict = f" (under {min_score:g}, so turned down)" if tube.score < min_score else ""
        lines.append(
            f"{rank}. Score {tube.score:.2f}{verdict}, {start:.1f} to {end:.1f} s, around [{box}]"
        )
        parts = {
            name: weights.rank.get(name, 1) * value for name, value in candidate.evidence.items()
        }
        for title, sign in (("for", 1), ("against", -1)):
            listed = sorted(
                (sign * part, name) for name, part in parts.items() if sign * part >= NOTABLE
            )
            if reasons := [
                f"{name} {sign * part:+.1f}" for part, name in reversed(listed) if name[0] != "("
            ]:
                lines.append(f"   {title}: {', '.join(reasons)}")
    return "\n".join(lines if candidates else [*lines, "The video shows no candidate."])
