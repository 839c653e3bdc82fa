"""The evidence, on each step of a track, that the sentence is true just then."""

from functools import cached_property

import numpy as np
from scipy.special import softmax

from stvgbert.index.tracks import IndexedTrack
from stvgbert.language.description import PERSON
from stvgbert.language.vocabulary import is_worn
from stvgbert.systems.zero_shot import motion
from stvgbert.systems.zero_shot.everyday import POSTURES
from stvgbert.systems.zero_shot.motion import CHANGE_SECONDS, Series
from stvgbert.systems.zero_shot.partner import PartnerProximity
from stvgbert.systems.zero_shot.question import Question
from stvgbert.tube import Span

CROP_SECONDS = 0.4
"""Over about this long, a track's crops are averaged, since a single one is noisy."""
ACTION_NOISE = 0.7
"""In logits: how much the crops of someone who goes on doing one thing differ."""
IN_THE_HANDS = ("holding", "carrying", "using")
EVENT_SECONDS = 3.0
USUAL_HEIGHT_SHARE = {"standing": 0.95, "sitting": 0.65, "low": 0.6, "lying": 0.35}


class Timeline:
    """One sentence, on one track. `bounds` are the frames searched, which last `seconds`."""

    def __init__(
        self,
        question: Question,
        track: IndexedTrack,
        bounds: Span,
        seconds: float,
        partners: PartnerProximity,
    ) -> None:
        self.question, self.track, self.bounds = question, track, bounds
        self.searched_seconds, self.partners = seconds, partners
        self.cues = question.description.cues
        self.velocity = motion.velocity(track)
        self.speed = motion.speed(self.velocity)
        self.nearness, partner = partners.nearest(track)
        self.is_partner_seen = bool(partners.likely_spans)
        self.actor = partner if question.description.partner_acts and partner else track
        self.has_posture = question.description.subject.kind == PERSON

    @cached_property
    def action(self) -> Series | None:
        """The encoder's contrast for the action, if there is one and a crop to judge it by."""
        if self.question.action is None or not len(self.actor.embeddings):
            return None
        contrasts = self.question.action.contrast(self.actor.embeddings)
        return np.interp(self.track.frames, self.actor.crop_frames, contrasts)

    @cached_property
    def posture(self) -> Series:
        """The encoder's probability of the posture told, less a half."""
        track = self.track
        if not (self.cues.posture and self.has_posture and len(track.embeddings)):
            return np.zeros(len(self.speed))
        logits = np.einsum("nd,pcd->npc", track.embeddings, self.question.postures).mean(2)
        chances = softmax(logits, axis=1)[:, list(POSTURES).index(self.cues.posture)]
        return self._smoothed(np.interp(track.frames, track.crop_frames, chances)) - 0.5

    @cached_property
    def change(self) -> Series:
        """How clearly the body is on its way down, or up, as the sentence says."""
        if not self.cues.vertical:
            return np.zeros(len(self.speed))
        return motion.sinking(self.track) * (1 if self.cues.vertical == "down" else -1)

    @cached_property
    def evidence(self) -> dict[str, Series]:
        """What the sentence does not mention is left out."""
        told, cues, track = self.question.description, self.cues, self.track
        always = np.ones(len(track.frames))
        if cues.vertical and cues.posture not in ("lying", None):
            # Sitting down ends when one is seated, so the posture reached must not prolong it.
            return {"in view": always, "changing posture": self._during_change() - 1}
        found = {"in view": always}
        carries = told.partner is not None and is_worn((told.partner.kind or "").split(" ")[-1])
        is_deed = bool(told.action) and cues.moving is None and not (cues.events or carries)
        if (told.subject.details or told.subject.outfit) and not is_deed:
            # "The man in red walks by" is about the man, for as long as he can be seen.
            found["described"] = always
        elif told.action and not cues.events:
            # The longer a track, the less of it one action takes.
            found["long track"] = np.log1p(track.seconds[-1] - track.seconds[0]) * always
        if self.action is not None:
            found["action"] = _relative(self._smoothed(self.action), ACTION_NOISE)
        if cues.moving:
            found["moving"] = self.speed - np.percentile(self.speed, 90)
        if cues.direction:
            fit = motion.heading_fit(self.velocity, cues.direction)
            found["direction"] = fit - np.percentile(fit, 75)
        if cues.posture and self.has_posture:
            found["posture"] = self.posture - self.posture.max()
            misfit = np.abs(motion.height_share(track) - USUAL_HEIGHT_SHARE[cues.posture])
            found["height"] = misfit.min() - misfit
        if cues.vertical:
            found["rising or sinking"] = self._during_change() - 1
        if cues.events:
            found["event"] = np.max([self._near(event) for event in cues.events], axis=0) - 1
        if told.needs_partner:
            # A thing in the hands is often missed, so its absence says less than its distance.
            apart = self.nearness - self.nearness.max()
            missed = ~self.partners.is_in_view(track.frames) & told.action.startswith(IN_THE_HANDS)
            found |= {"partner": apart * ~missed, "partner missed": apart * missed}
        return found

    def _during_change(self) -> Series:
        """1 during the clearest change and, for a fall, for as long as the person stays down."""
        seconds, peak = self.track.seconds, self.change.argmax()
        since = seconds - seconds[peak]
        steady = self.change < 0.25
        onset = since[steady & (since < 0)].max(initial=since[0])
        end = since[steady & (since > 0)].min(initial=since[-1])
        during = (max(onset, -CHANGE_SECONDS) <= since) & (since <= min(end, CHANGE_SECONDS))
        if self.cues.posture == "lying":
            risen = np.flatnonzero((since > 0) & (self.change < -0.85))
            during |= (since > 0) & (np.arange(len(since)) < risen.min(initial=len(since)))
        return 1 - np.clip(1.5 * self.change[peak], 0, 1) * ~during

    def _near(self, event: str) -> Series:
        """1 at the moment of entering, leaving or stopping, and fading over a few seconds."""
        seconds = self.track.seconds
        moments = {"enters": 0, "leaves": -1, "stops": int(self.slowing().argmax())}
        return np.exp(-(((seconds - seconds[moments[event]]) / EVENT_SECONDS) ** 2))

    def slowing(self) -> Series:
        before, after = (motion.at_offset(self.track, self.speed, side) for side in (-1, 1))
        return before - after

    def _smoothed(self, series: Series) -> Series:
        shifts = CROP_SECONDS * np.array([-1, -0.5, 0, 0.5, 1])
        return np.mean([motion.at_offset(self.track, series, shift) for shift in shifts], axis=0)


def _relative(values: Series, noise: float) -> Series:
    """In standard deviations over the track. A spread that is within the noise stays small."""
    return (values - values.mean()) / np.hypot(values.std(), noise)
