"""Keeping each video's answers on disk, so that a long run can be killed and started again."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from stvgbert.datasets.records import Record, read_records, write_records
from stvgbert.files import file_stamp, fingerprint, remove
from stvgbert.source import code_fingerprint
from stvgbert.systems.grounder import Grounder, Query
from stvgbert.tube import Tube
from stvgbert.video.probe import Video


class ResumableGrounder(Grounder):
    """`folder` is for the answers of this `grounder` alone."""

    def __init__(self, grounder: Grounder, folder: Path) -> None:
        self.grounder, self.folder = grounder, folder
        self.name, self.min_score = grounder.name, grounder.min_score

    def candidates(self, video: Video, queries: Sequence[Query], top: int) -> list[list[Tube]]:
        asked = [[query.sentence, query.segment] for query in queries]
        path = self.folder / f"{fingerprint([file_stamp(video.path), asked, top])}.jsonl"
        if not path.exists():
            found = enumerate(self.grounder.candidates(video, queries, top))
            write_records(path, (Record(id=str(i)).answered(t) for i, ts in found for t in ts))
        ranked: list[list[Tube]] = [[] for _ in queries]
        for record in read_records(path):
            ranked[int(record.id)].append(record.tube())
        return ranked


@contextmanager
def resumable(grounder: Grounder, model: Path, scratch: Path) -> Iterator[Grounder]:
    """The `grounder` loaded from `model`, with answers kept in `scratch` until all went well."""
    stamps = sorted(file_stamp(path) for path in model.rglob("*") if path.is_file())
    code = code_fingerprint(type(grounder).__module__, __name__)
    yield ResumableGrounder(grounder, scratch / fingerprint([code, stamps]))
    remove(scratch)
