"""The zero-shot system: rank the tracks of a video's index against the sentence."""

from collections.abc import Sequence
from pathlib import Path

from stvgbert.index.models import Models
from stvgbert.nn.saving import read_settings
from stvgbert.systems.grounder import Query, VideoPath, checked_video
from stvgbert.systems.index_grounder import IndexGrounder
from stvgbert.systems.zero_shot.explanation import explain
from stvgbert.systems.zero_shot.question import read_question
from stvgbert.systems.zero_shot.ranking import Ranker
from stvgbert.systems.zero_shot.settings import ZeroShotSettings
from stvgbert.systems.zero_shot.weights import default_weights
from stvgbert.tube import Span, Tube
from stvgbert.video.probe import Video

EXPLAINED = 5


class ZeroShotGrounder(IndexGrounder):
    def __init__(self, settings: ZeroShotSettings, models: Models, ranker: Ranker) -> None:
        super().__init__(models)
        self.settings, self.ranker = settings, ranker
        self.min_score = settings.min_score

    def candidates(self, video: Video, queries: Sequence[Query], top: int) -> list[list[Tube]]:
        index, ranked = self.index_of(video), []
        for query in queries:
            question = read_question(query.sentence, self.models)
            found = self.ranker.rank(question, index, query.bounds(video.frame_count), top)
            ranked.append([candidate.tube(index) for candidate in found])
        return ranked

    def explain(self, video: VideoPath, sentence: str, segment: Span | None = None) -> str:
        query = Query(sentence, segment)
        index = self.index_of(checked_video(video, [query]))
        question = read_question(sentence, self.models)
        found = self.ranker.rank(question, index, query.bounds(index.frame_count), EXPLAINED)
        return explain(question, found, index, self.ranker.weights, self.min_score)


def untrained(settings: ZeroShotSettings) -> ZeroShotGrounder:
    """With the shipped weights. Few-shot training starts from it too."""
    ranker = Ranker(default_weights(), settings.min_confidence)
    return ZeroShotGrounder(settings, Models(settings.index_settings()), ranker)


def load(folder: Path | None) -> ZeroShotGrounder:
    """With the settings saved in `folder`, or else the defaults."""
    return untrained(
        read_settings(folder, "zero-shot", ZeroShotSettings) if folder else ZeroShotSettings()
    )
