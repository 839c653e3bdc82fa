"""The zero-shot system: track every thing of the sentence's kind, and rank the tracks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import softmax

from stvgbert.language.description import Thing, describe
from stvgbert.nn.saving import read_settings
from stvgbert.systems.grounder import Grounder, Query
from stvgbert.systems.zero_shot.analysis import Analysis
from stvgbert.systems.zero_shot.candidates import Candidate, find_candidates
from stvgbert.systems.zero_shot.detector import OpenDetector
from stvgbert.systems.zero_shot.prompts import Prompts
from stvgbert.systems.zero_shot.ranking import Ranker
from stvgbert.systems.zero_shot.settings import ZeroShotSettings
from stvgbert.systems.zero_shot.timing import narrow
from stvgbert.tube import Span, Tube
from stvgbert.video.probe import Video


class ZeroShotGrounder(Grounder):
    """Remembers its last video, and the tracks of each kind of thing asked for in it."""

    def __init__(self, settings: ZeroShotSettings, detector: OpenDetector) -> None:
        self.settings, self.detector = settings, detector
        self.prompts = Prompts(detector.embed)
        self._analysis: Analysis | None = None
        self._found: dict[str | None, list[Candidate]] = {}

    def candidates(self, video: Video, queries: Sequence[Query], top: int) -> list[list[Tube]]:
        bounds = [query.bounds(video.frame_count) for query in queries]
        if self._analysis is None or self._analysis.video is not video:
            self._analysis, self._found = None, {}
            self._analysis = Analysis(video, self.detector, self.prompts.objects, self.settings)
        return [
            self._answer(self._analysis, query.sentence, searched, top)
            for query, searched in zip(queries, bounds, strict=True)
        ]

    def _answer(self, analysis: Analysis, sentence: str, bounds: Span, top: int) -> list[Tube]:
        description = describe(sentence)
        parts = (found.within(bounds) for found in self._every(description.subject, analysis))
        candidates = [part for part in parts if part]
        if not candidates:
            return []
        ranker = Ranker(description, analysis, self.prompts)
        chances = softmax([ranker.score(candidate) for candidate in candidates])
        needed = ranker.company if description.needs_partner else None
        tubes = []
        for index in np.argsort(-chances, kind="stable")[:top]:
            span = narrow(candidates[index], description.cues, needed, analysis.video.times)
            track = candidates[index].track
            boxes = analysis.in_video_pixels(track.boxes)
            tubes.append(Tube.interpolate(track.frames, boxes, span, chances[index]))
        return tubes

    def _every(self, thing: Thing, analysis: Analysis) -> list[Candidate]:
        if thing.kind not in self._found:
            names = self.prompts.kind(thing)
            self._found[thing.kind] = find_candidates(analysis, names, self.settings.min_confidence)
        return self._found[thing.kind]


def load(folder: Path | None) -> ZeroShotGrounder:
    """With the settings saved in `folder`, or else the defaults."""
    settings = ZeroShotSettings()
    if folder:
        settings = read_settings(folder, "zero-shot", ZeroShotSettings)
    return ZeroShotGrounder(settings, OpenDetector(settings.detector, settings.patch_share))
