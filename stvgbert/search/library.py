"""Searching all the videos under a folder."""

import threading
from dataclasses import dataclass, field
from heapq import merge
from itertools import islice, repeat
from pathlib import Path

from threadpoolctl import threadpool_limits

from stvgbert.console import say
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.files import fingerprint
from stvgbert.index.entry import VideoIndex
from stvgbert.index.entry_file import DamagedEntry, EntryFile
from stvgbert.index.store import IndexFolders, StoredIndex
from stvgbert.search.judging import Judge, judge_likeliest
from stvgbert.search.query import linear_query
from stvgbert.search.rows import read_rows
from stvgbert.search.shortlist import VectorIndex
from stvgbert.search.upkeep import IndexState, Upkeep
from stvgbert.systems.grounder import check_limits, sentence_fault
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder
from stvgbert.systems.zero_shot.question import read_question
from stvgbert.systems.zero_shot.ranking import Candidate, each_distinct
from stvgbert.tube import Span, Tube

SHORTLISTED = 2500
JUDGED = 200
"""Of those shortlisted, this many tracks are scored in full, and two more for each hit asked."""


@dataclass(frozen=True, eq=False)
class Hit:
    video: str
    """Its path in the library's folder, with forward slashes."""
    sentence: str
    tube: Tube
    candidate: Candidate = field(repr=False)
    """The track, with the evidence behind the score."""
    index: VideoIndex = field(repr=False)
    """The video's size and frame times, without its tracks."""

    def record(self, id: str | None = None) -> Record:
        """By default its id follows from the hit, so that several searches can share a file."""
        index, id = self.index, id or hit_id(self.video, self.sentence, self.tube)
        query = Record(id=id, video=self.video, sentence=self.sentence)
        return query.answered(self.tube).replace(
            fps=index.fps, frame_count=index.frame_count, width=index.width, height=index.height
        )


def hit_id(video: str, sentence: str, tube: Tube) -> str:
    place = [tube.span, *tube.boxes[:1].round().tolist()]
    return f"{Path(video).stem}-{fingerprint([video, sentence, place])[:8]}"


class VideoLibrary:
    """Several threads may share one, and several processes its index."""

    def __init__(self, folder: Path, grounder: ZeroShotGrounder, index: IndexFolders) -> None:
        self.folder = folder
        self.grounder = grounder
        """May be replaced by another with the same index settings."""
        self.state = IndexState()
        """Replaced, never changed, as indexing goes on."""
        self.index = StoredIndex(index, grounder.models)
        self.upkeep = Upkeep(folder, self.index)
        self._vectors, self._is_updated = VectorIndex(), False
        self._updating, self._loading = threading.RLock(), threading.Lock()

    def update(self) -> IndexState:
        """Analyse the new and changed videos, and forget the deleted ones."""
        with self._updating:
            if not self.folder.is_dir():
                raise StvgbertError(f"{self.folder} is not a folder. Give a folder of videos.")
            self.upkeep.run(self._publish)
            self._is_updated = bool(self.state.ready)
            return self.state

    def require_videos(self) -> None:
        """Without one, an empty answer would be mistaken for "nothing matches"."""
        if not (self.state.ready or self.state.waiting):
            raise StvgbertError(f"{self.folder} holds no video that can be read. Check the path.")

    def search(
        self, sentence: str, top: int = 10, min_score: float | None = None, wait: bool = True
    ) -> list[Hit]:
        """Up to `top` tubes that reach `min_score`, or else the model's own, best first.

        The first search calls `update`. Without `wait`, it covers only what is indexed by now.
        """
        if fault := sentence_fault(sentence):
            raise StvgbertError(f"{self.folder} cannot be searched: {fault}")
        check_limits(top, min_score)
        if wait and not self._is_updated:
            with self._updating:
                if not self._is_updated:
                    self.update()
        while True:
            if wait:
                self.require_videos()
            state = self.state
            try:
                return self._search(sentence, top, min_score, state.ready)
            except DamagedEntry as damage:
                # Another process may have pruned the file. If not, the disk has spoiled it.
                self.upkeep.discard(damage)
                if wait:
                    self.update()
                elif self.state is state:
                    lost = {n for n, digest in state.ready.items() if digest in damage.path.name}
                    ready = {n: digest for n, digest in state.ready.items() if n not in lost}
                    self.state = IndexState(ready, state.waiting | lost, state.skipped)

    def _search(
        self, sentence: str, top: int, min_score: float | None, videos: dict[str, str]
    ) -> list[Hit]:
        grounder, upkeep, vectors = self.grounder, self.upkeep, self._vectors_of(videos)
        question, weights = read_question(sentence, grounder.models), grounder.ranker.weights.rank
        queries = [linear_query(question, weights, grounder.models, has) for has in (False, True)]
        # NumPy's threads have embedded the sentence, and would go on spinning on faiss's cores.
        with threadpool_limits(1, "blas"):
            judged = judge_likeliest(
                vectors.search(queries, SHORTLISTED + 2 * top),
                Judge(question, grounder.ranker, vectors, upkeep.entries.path),
                JUDGED + 2 * top,
            )
        floor = grounder.min_score if min_score is None else min_score
        by_video: dict[str, list[Candidate]] = {}
        for (digest, _), candidate in sorted(judged.items()):
            if candidate.score >= floor:
                by_video.setdefault(digest, []).append(candidate)
        found = (
            zip(repeat(name), each_distinct(by_video[digest]))
            for name, digest in videos.items()
            if digest in by_video
        )
        hits = []
        for name, candidate in islice(merge(*found, key=lambda hit: (-hit[1].logit, hit[0])), top):
            index = EntryFile(upkeep.entries.path(videos[name])).index(())
            tube = grounder.finished(candidate.tube(index), index.times)
            hits.append(Hit(name, sentence, tube, candidate, index))
        return hits

    def candidates(self, video: str, sentence: str, span: Span) -> list[Candidate]:
        """The tracks of an indexed video that are in view during `span`, judged and best first.

        Of very many, those are judged that are in view for longest.
        """
        grounder, videos = self.grounder, self.state.ready
        if not (digest := videos.get(video)):
            return []
        spans = EntryFile(self.upkeep.entries.path(digest)).spans
        overlaps = spans[:, 1].clip(max=span[1]) - spans[:, 0].clip(min=span[0])
        numbers = [n for n in (-overlaps).argsort(kind="stable")[:JUDGED] if overlaps[n] > 0]
        question = read_question(sentence, grounder.models)
        judge = Judge(question, grounder.ranker, self._vectors_of(videos), self.upkeep.entries.path)
        judged = filter(None, (judge((digest, int(number))) for number in numbers))
        return sorted(judged, key=lambda candidate: -candidate.logit)

    def _vectors_of(self, videos: dict[str, str]) -> VectorIndex:
        with self._loading:
            self._vectors = self._vectors.holding(
                videos.values(), lambda digest: read_rows(self.upkeep.rows.path(digest))
            )
            return self._vectors

    def _publish(self, state: IndexState) -> None:
        for name, fault in state.skipped.items():
            if fault != self.state.skipped.get(name):
                say(f"Skipped: {fault}")
        self.state = state
