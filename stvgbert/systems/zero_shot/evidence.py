"""The evidence that a track, within a window of time, is what the sentence means."""

import numpy as np

from stvgbert.index.tracks import IndexedTrack
from stvgbert.language.description import PERSON
from stvgbert.systems.zero_shot import motion
from stvgbert.systems.zero_shot.colour_match import colour_evidence
from stvgbert.systems.zero_shot.question import Question
from stvgbert.systems.zero_shot.timeline import Timeline
from stvgbert.tube import box_area

Evidence = dict[str, float]
"""By name. What the sentence does not mention is left out.

A name in brackets is a constant for a kind of sentence, and the same for all of its candidates.
"""

SOLID_SECONDS = 1.5
"""A track much shorter than this is seldom what anyone describes."""
GOOD_LOGIT = -1.0
UNKNOWN_NOUN_DOUBT = 1.0
"""For a noun that the detector may not know, any clear object counts as this many logits less."""


def track_evidence(question: Question, track: IndexedTrack, searched_seconds: float) -> Evidence:
    """What holds for the whole track, and needs none of its crops."""
    told = question.description
    subject, is_person = told.subject, told.subject.kind == PERSON
    kind = float((question.kind @ track.vector).max())
    likeliest = float((question.categories @ track.vector).max())
    if not question.is_known_kind and len(track.crop_frames):
        kind = max(kind, likeliest - UNKNOWN_NOUN_DOUBT)
    seen = track.seen_share * (track.seconds[-1] - track.seconds[0] + 0.1)
    solid = min(SOLID_SECONDS, searched_seconds)
    found = {
        "(base)": 1.0,
        "kind": min(kind - GOOD_LOGIT, 0.5),
        "other kind": min(kind - likeliest, 0),
        "duration": float(np.log(seen / (seen + solid))),
        "size": float(np.log(np.sqrt(box_area(track.boxes)).mean() / 0.25)),
        "details": float(question.details @ track.vector),
        "gender": float(np.tanh(question.gender @ track.vector)),
        "colours": colour_evidence(track.colours, subject),
        "place": motion.place_fit(told.cues.place, track.boxes),
    }
    if not is_person:
        found["(thing)"] = 1.0
    if not len(track.crop_frames):
        found["no crop"] = 1.0
    named = colour_evidence(track.colours, subject)
    ruled_out = [colour_evidence(track.colours, thing) for thing in told.excluded]
    found["excluded"] = -sum(max(0.0, fit - max(named, 0)) for fit in ruled_out if fit != named)
    return found


def crop_evidence(question: Question, track: IndexedTrack) -> Evidence:
    """What the encoder makes of the track's looks."""
    if not len(track.embeddings):
        return {}
    found = {"sentence": float(question.caption.fit(track.embeddings).mean())}
    if question.appearance:
        found["(described)"] = 1.0
        found["appearance"] = float(question.appearance.fit(track.embeddings).mean())
    return found


def window_evidence(timeline: Timeline, window: slice) -> Evidence:
    """All the evidence: the track's, its crops', and that of what happens in the window."""
    question, track, cues = timeline.question, timeline.track, timeline.cues
    found = track_evidence(question, track, timeline.searched_seconds)
    found |= crop_evidence(question, track)
    if question.action and len(timeline.actor.embeddings):
        name = "gait" if cues.moving is not None else "action"
        found[name] = float(timeline.action[window].mean())
        found[f"({name})"] = 1.0
    if cues.posture:
        found["posture"] = float(timeline.posture[window].mean())
    if cues.vertical:
        found["rising or sinking"] = float(timeline.change[window].max()) - 0.5
    if cues.moving is not None:
        travels = float(np.percentile(timeline.speed[window], 70))
        found["moving"] = travels - 1 if cues.moving else -travels
    if cues.direction:
        fit = motion.heading_fit(timeline.velocity[window], cues.direction)
        found["direction"] = float(np.tanh(2 * fit.mean())) - 1
    if cues.events:
        # Whoever enters was not there at first, and whoever leaves is not there at the end.
        happens = {
            "enters": track.span[0] > timeline.bounds[0],
            "leaves": track.span[1] < timeline.bounds[1],
            "stops": timeline.slowing().max() > 0.4,
        }
        found["event"] = float(np.mean([happens[event] for event in cues.events])) - 1
    if question.partner is not None:
        found["partner"] = float(timeline.nearness[window].mean())
    return found
