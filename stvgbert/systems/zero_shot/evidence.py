"""The evidence that a track, within a window of time, is what the sentence means."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stvgbert.index.tracks import IndexedTrack
from stvgbert.language.description import PERSON
from stvgbert.systems.zero_shot import motion
from stvgbert.systems.zero_shot.colour_match import colour_evidence
from stvgbert.systems.zero_shot.everyday import GAITS
from stvgbert.systems.zero_shot.question import Question
from stvgbert.systems.zero_shot.timeline import IN_THE_HANDS, Timeline
from stvgbert.tube import box_area

Evidence = dict[str, float]
"""By name. What the sentence does not mention is left out.

A name in brackets is a constant for a kind of sentence, and the same for all of its candidates.
"""

SOLID_SECONDS = 1.5
"""A track much shorter than this is seldom what anyone describes."""
GOOD_KIND_LOGIT = -1.0
USUAL_SIZE = 0.25
USUAL_ACTION_CONTRAST = 3.0
USUAL_ACTION_LIKENESS = 0.85
CLEAR_CHANGE = 0.7
USUAL_POSTURE_GAIN = 0.15
"""Each of these is the value that counts neither for nor against."""
CLEAR_NOUN_FIT = 3.0
CLEAR_FIT, CLEAR_CONTRAST = 5.0, 9.0
UNKNOWN_NOUN_DOUBT = 1.0
"""For a noun that the detector may not know, any clear object counts as this many logits less."""


def track_evidence(question: Question, track: IndexedTrack, searched_seconds: float) -> Evidence:
    """What holds for the whole track, and needs none of its crops."""
    told = question.description
    subject, is_person = told.subject, told.subject.kind == PERSON
    kind = float((question.kind @ track.vector).max())
    likeliest = kind if is_person else float((question.categories @ track.vector).max())
    if not question.is_known_kind and len(track.crop_frames):
        kind = max(kind, likeliest - UNKNOWN_NOUN_DOUBT)
    seen = track.seen_share * (track.seconds[-1] - track.seconds[0] + 0.1)
    size = float(np.log(np.sqrt(box_area(track.boxes)).mean() / USUAL_SIZE))
    colours = colour_evidence(track.colours, subject)
    ruled_out = [colour_evidence(track.colours, thing) for thing in told.excluded]
    found = {
        "(base)": 1.0,
        "(thing)": float(not is_person),
        "kind": min(kind - GOOD_KIND_LOGIT, 0.5),
        "other kind": min(kind - likeliest, 0),
        "duration": min(0.0, float(np.log(_solidity(seen) / _solidity(searched_seconds)))),
        "size": size,
        "details": float(question.details @ track.vector),
        "gender": float(np.tanh(question.gender @ track.vector)),
        "colours": colours,
        "excluded colours": -sum(max(0.0, fit - max(colours, 0)) for fit in ruled_out),
        "place": motion.place_fit(told.cues.place, track.boxes),
        "no crop": float(not len(track.crop_frames)),
    }
    if not tells_of_looks(question):
        # People describe the looks of what stands out, whereas anyone in view may do something.
        found |= {"size": 0.3 * size, "kind": min(found["kind"] + 0.7, 0)}
    return found


def tells_of_looks(question: Question) -> bool:
    """False for a sentence that knows its subject only by what it does, or not at all."""
    return bool(question.appearance or (question.description.subject.kind and not question.action))


def _solidity(seconds: float) -> float:
    return seconds / (seconds + SOLID_SECONDS)


def crop_evidence(question: Question, track: IndexedTrack) -> Evidence:
    """What the encoder makes of the track's looks."""
    if not len(track.embeddings):
        return {}
    found = {"sentence": float(question.caption.fit(track.embeddings).mean())}
    if question.appearance:
        found["(described)"] = 1.0
        found["appearance"] = float(question.appearance.fit(track.embeddings).mean())
    if question.noun:
        surplus = float(question.noun.fit(track.embeddings).mean()) - CLEAR_NOUN_FIT
        # Of two clear dogs, the more typical one is no likelier to be meant.
        found["appearance"] -= max(0.0, surplus)
        if not question.is_known_kind:
            found["unconfirmed noun"] = min(0.0, surplus - UNKNOWN_NOUN_DOUBT)
    if question.excluded:
        # Each is the subject with something added, so the gain over the subject is that thing's.
        plain = (question.appearance or question.caption).vector
        gains = [float((track.embeddings @ (one - plain)).mean()) for one in question.excluded]
        found["excluded"] = -sum(max(0.0, gain) for gain in gains)
    return found


def action_evidence(question: Question, contrasts: NDArray[Any]) -> Evidence:
    """From the action's `Caption.contrast` on some crops or steps."""
    if question.action is None or not len(contrasts):
        return {}
    cues = question.description.cues
    # Part of any action looks like nothing much, so the best moment counts for half.
    fit = float(contrasts.mean() + contrasts.max()) / 2 - USUAL_ACTION_CONTRAST
    is_gait = question.description.action.startswith(GAITS) and not cues.vertical
    if is_gait or cues.events:  # Only the boxes show who enters, leaves or stops.
        return {"(gait)": 1.0, "gait": fit}
    return {
        "(action)": 1.0,
        # A vague action has little contrast with everyday ones even where it is done.
        "(vague action)": 10 * (question.action.likeness - USUAL_ACTION_LIKENESS),
        # A still picture cannot tell sitting down from standing up.
        "action": fit / 2 if cues.vertical else fit,
    }


def clear_crop_evidence(question: Question) -> Evidence:
    """What the crops add when they show plainly what the sentence says."""
    cues = question.description.cues
    found = {"sentence": CLEAR_FIT, **action_evidence(question, np.array([CLEAR_CONTRAST]))}
    if question.appearance:
        found |= {"(described)": 1.0, "appearance": CLEAR_FIT}
    if cues.posture:
        found["change of posture" if cues.vertical else "posture"] = 0.5
    return found


def window_evidence(timeline: Timeline, window: slice) -> Evidence:
    """All the evidence: the track's, its crops', and that of what happens in the window."""
    question, track, cues = timeline.question, timeline.track, timeline.cues
    found = track_evidence(question, track, timeline.searched_seconds)
    found |= crop_evidence(question, track)
    if timeline.action is not None:
        found |= action_evidence(question, timeline.action[window])
    if cues.vertical:
        found["rising or sinking"] = float(timeline.change[window].max()) - CLEAR_CHANGE
    if cues.posture and cues.vertical:
        gained = timeline.posture - np.minimum.accumulate(timeline.posture)
        found["change of posture"] = float(gained[window].max()) - USUAL_POSTURE_GAIN
    elif cues.posture:
        found["posture"] = float(timeline.posture[window].mean())
    if cues.moving is not None:
        travels = float(np.percentile(timeline.speed[window], 70))
        found["moving"] = travels - 1 if cues.moving else -travels
    if cues.direction:
        found["direction"] = motion.progress(track, cues.direction) - 1
    if cues.events:
        # Whoever enters was not there at first, and whoever leaves is not there at the end.
        happens = {
            "enters": track.span[0] > timeline.bounds[0],
            "leaves": track.span[1] < timeline.bounds[1],
            "stops": timeline.slowing().max() > 0.4,
        }
        found["event"] = float(np.mean([happens[event] for event in cues.events])) - 1
    if question.partner is not None:
        nearness = timeline.nearness[window]
        if question.description.needs_partner and timeline.is_partner_seen:
            found["with partner"] = float(nearness.mean() + nearness.max()) / 2 - 0.5
        elif timeline.is_partner_seen:
            found["near partner"] = float(nearness.mean())
        elif not question.description.action.startswith(IN_THE_HANDS):
            found["partner not found"] = 1.0
    return found
