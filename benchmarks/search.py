"""The index's size, and the speed and accuracy of search. docs/search.md gives the commands.

REAL is a folder of datasets. INDEX is any folder: real footage is analysed into it, once.
"""

import shutil
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import typer

from benchmarks.library import build, open_library
from benchmarks.measure import PROGRAM, process, report_to_parent, seconds, show
from stvgbert.datasets.records import ANNOTATIONS, read_records
from stvgbert.evaluation.metrics import score_sentences
from stvgbert.files import file_digest
from stvgbert.index.entry_file import read_index
from stvgbert.registry.library import Library
from stvgbert.systems.zero_shot.question import read_question
from stvgbert.systems.zero_shot.ranking import distinct

app = typer.Typer()
TOP = 10


@app.command()
def disk(footage: Path, index: Path) -> None:
    """Megabytes of index for an hour of each video."""
    library, sizes = Library(footage, "zero-shot", index), {}
    stores = library.index.store, library.upkeep.rows
    for name, digest in library.update().ready.items():
        hours = read_index(stores[0].path(digest)).times[-1] / 3600
        sizes[name] = round(sum(s.path(digest).stat().st_size for s in stores) / 1e6 / hours)
    show(sizes)


@app.command()
def unchanged(video: Path, index: Path, count: int = 1000) -> None:
    """The whole `index` command on a folder in which nothing is new. VIDEO should be small."""
    real = Library(video.parent, "zero-shot", index)
    digest = real.update().ready[video.name]
    with TemporaryDirectory() as scratch:
        library = Library(scratch, "zero-shot")
        library.index.store.folder.mkdir(parents=True)
        for number in range(count):
            (copy := Path(scratch, f"{number}.mp4")).write_bytes(video.read_bytes() + bytes(number))
            for old, new in (
                (real.index.store, library.index.store),
                (real.upkeep.rows, library.upkeep.rows),
            ):
                shutil.copyfile(old.path(digest), new.path(file_digest(copy)))
        library.update()
        show([process(*PROGRAM, "index", scratch) for _ in range(3)])


@app.command()
def indexed(video: Path, sentence: str, model: str = "zero-shot", runs: int = 5) -> None:
    """Whole `search` and `ground` commands, once VIDEO's folder is indexed. Gives median runs."""
    times = {}
    for name, target in (("search", video.parent), ("ground", video)):
        call = *PROGRAM, name, target, sentence, "--model", model
        _first, *later = (process(*call) for _ in range(1 + runs))
        times[name] = {key: median(run[key] for run in later) for key in later[0]}
    show(times)


@app.command()
def retrieval(real: Path, index: Path) -> None:
    """Where a tube with vIoU over 0.3 ranks, for `people`'s sentences, among three datasets."""
    with TemporaryDirectory() as scratch:
        for name in ("people", "objects", "actors"):
            Path(scratch, name).symlink_to((real / name).resolve())
        library, ranks = Library(scratch, "zero-shot", index), []
        for truth in read_records(real / "people" / ANNOTATIONS):
            hits = library.search(truth.sentence, 5)
            vious = [
                score_sentences([truth], [hit.record(truth.id)], "official")[truth.id].viou
                if hit.video == f"people/{truth.video}"
                else 0
                for hit in hits
            ]
            ranks.append(next((n for n, viou in enumerate(vious, 1) if (viou or 0) > 0.3), 99))
    shares = {
        f"percent_in_first_{k}": round(100 * np.mean(np.less_equal(ranks, k)), 1) for k in (1, 5)
    }
    show({"sentences": len(ranks), **shares})


@app.command()
def scale(
    real: Path,
    index: Path,
    hours: float = 100,
    distinct_hours: float = 1,
    timed: int = 60,
    checked: int = 20,
) -> None:
    """Latency and memory on HOURS, and recall against exhaustive search on the distinct hours."""
    with TemporaryDirectory() as scratch:
        build(real, index, Path(scratch), hours, distinct_hours)
        command = sys.executable, "-m", "benchmarks.search", "latency", real, scratch, hours, timed
        show(process(*command) | recall(real, Path(scratch), distinct_hours, checked))


@app.command(hidden=True)
def latency(real: Path, folder: Path, hours: float, count: int) -> None:
    library = open_library(folder, hours)
    first = seconds(lambda: library.search("a person waves", wait=False))
    times = [seconds(lambda s=s: library.search(s, wait=False)) for s in _sentences(real, count)]  # type: ignore[misc]
    median, p95 = np.percentile(times, [50, 95]).round(3).tolist()
    report_to_parent(first_seconds=first, median_seconds=median, p95_seconds=p95)


def recall(real: Path, folder: Path, hours: float, count: int) -> dict[str, float]:
    """The exhaustive search scores every track in full."""
    library = open_library(folder, hours)
    ranker, models = library.grounder.ranker, library.grounder.models
    entries = [read_index(library.index.store.path(d)) for d in library.state.ready.values()]
    tracks, kept = sum(len(entry.tracks) for entry in entries), []
    for sentence in _sentences(real, count):
        question, logits = read_question(sentence, models), []
        for entry in entries:
            timelines = ranker.timelines(question, entry, (0, entry.frame_count), len(entry.tracks))
            logits += [one.logit for one in distinct(map(ranker.judge, timelines), TOP)]
        tenth = sorted(logits)[-TOP]
        hits = library.search(sentence, TOP, min_score=0, wait=False)
        kept.append(sum(hit.candidate.logit >= tenth - 1e-6 for hit in hits) / TOP)
    return {"distinct_tracks": tracks, "percent_of_first_ten": round(100 * float(np.mean(kept)), 1)}


def _sentences(real: Path, count: int) -> list[str]:
    """Drawn from every dataset's."""
    said = {r.sentence for file in real.glob(f"*/{ANNOTATIONS}") for r in read_records(file)}
    return list(np.random.default_rng(0).permutation(sorted(said))[:count].tolist())


if __name__ == "__main__":
    app()
