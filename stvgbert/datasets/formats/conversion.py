"""Converting between any two formats, by way of tube records."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from stvgbert.console import say
from stvgbert.datasets.formats import (
    benchmarks,
    cvat,
    hcstvg,
    label_studio,
    mot,
    spreadsheet,
    vidstg,
)
from stvgbert.datasets.formats.context import Context, located, with_unique_ids
from stvgbert.datasets.formats.videos import Videos, is_file, is_video
from stvgbert.datasets.records import ANNOTATIONS, BadLine, Record, iter_records, write_records
from stvgbert.errors import StvgbertError
from stvgbert.files import refuse_overwriting
from stvgbert.outputs import Output, is_untouched, output_folder

FAULTS_SHOWN = 20
FOLDER_FORMATS = ("vidstg", "cvat", "mot")

READERS: dict[str, Callable[[Path, Context], Iterator[Record | BadLine]]] = {
    **benchmarks.READERS,
    "cvat": cvat.read,
    "label-studio": label_studio.read,
    "mot": mot.read,
    "csv": spreadsheet.read,
}
WRITERS: dict[str, Callable[[Iterable[Record], Path, Context], None]] = {
    "vidstg": vidstg.write,
    "hcstvg": hcstvg.write,
    "cvat": cvat.write,
    "label-studio": label_studio.write,
    "mot": mot.write,
}


def convert(
    source: Path,
    source_format: str,
    out: Path,
    out_format: str,
    videos: Path | None = None,
    force: bool = False,
) -> None:
    """Write all of `source` to `out`, or nothing. `videos` is a folder to search, or one video."""
    if source_format == "tubes" and source.is_dir():
        source /= ANNOTATIONS
    destination = _destination(source, out, out_format, videos, force)
    if videos:
        context = Context(Videos(videos, search=True, chosen=True), out)
    else:
        home = source if source.is_dir() else source.parent
        context = Context(Videos(home, search=source_format in benchmarks.READERS), out)
    items: Iterator[Record | BadLine]
    if source_format == "tubes":
        items = iter_records(source)
    else:
        items = with_unique_ids(READERS[source_format](source, context))
    with destination as target:
        if out_format == "tubes":
            records = _all_good(located(items, context.videos, out.parent), source, context)
            write_records(target, _noting_absent_videos(records, out.parent.resolve(), context))
        else:
            records = _all_good(_without_rejected(items, context), source, context)
            WRITERS[out_format](records, target, context)
    context.report()
    say(f"Wrote {out}")


def _destination(
    source: Path, out: Path, out_format: str, videos: Path | None, force: bool
) -> AbstractContextManager[Path]:
    """Check the paths now. The result yields the place to write to."""
    for path in (source, videos or source):
        if not path.exists():
            raise StvgbertError(f"{path} does not exist. Check the path.")
    refuse_overwriting(out, [source, videos or source] if out.is_file() else [source])
    if is_video(out.name):
        raise StvgbertError(f"{out} is a video's name. Choose another output path.")
    one_task = out_format == "cvat" and out.suffix.lower() in cvat.SUFFIXES
    if out_format in FOLDER_FORMATS and not one_task:
        return output_folder(out, source.rglob("*") if source.is_dir() else [source], force)
    # An export of our own predictions can be made again. Any other may be the last copy of labels.
    exports_predictions = out_format != "tubes" and is_untouched(source, "predictions")
    return Output(out, "export" if exports_predictions else None, force=force).writing()


def _all_good(
    items: Iterable[Record | BadLine], source: Path, context: Context
) -> Iterator[Record]:
    """The records; then, before the writer can finish, an error that lists any bad entries."""
    faults: dict[str, None] = {}
    count = 0
    for item in items:
        if isinstance(item, BadLine):
            faults[f"{item.reason}."] = None
        else:
            count += 1
            yield item
    if faults:
        more = [f"And {len(faults) - FAULTS_SHOWN} more."] if len(faults) > FAULTS_SHOWN else []
        raise StvgbertError("\n".join([*list(faults)[:FAULTS_SHOWN], *more]))
    if not count:
        context.report()
        raise StvgbertError(f"{source} holds nothing to convert. Check the path and --from.")


def _without_rejected(
    items: Iterable[Record | BadLine], context: Context
) -> Iterator[Record | BadLine]:
    for item in items:
        if isinstance(item, Record) and item.rejected and not item.absent:
            context.note("Rejected tubes left out, which this format would show as true", item.id)
        else:
            yield item


def _noting_absent_videos(
    records: Iterable[Record], folder: Path, context: Context
) -> Iterator[Record]:
    seen = set()
    for record in records:
        if record.video not in seen and not is_file(folder / record.video):
            context.note("Videos not found; --videos says where to look", record.video or "unnamed")
        seen.add(record.video)
        yield record
