"""Drawing a dataset's labels, and predictions for them, each record in a file of its own."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from stvgbert.console import progress, say
from stvgbert.datasets.records import ANNOTATIONS, BadLine, Record, iter_records
from stvgbert.datasets.validation import read_entries
from stvgbert.errors import StvgbertError
from stvgbert.files import fingerprint
from stvgbert.outputs import Output
from stvgbert.video.probe import probe
from stvgbert.video.render import Overlay, Style, render

MAX_STEM = 50
"""Characters, of up to four bytes each. File systems allow 255 bytes."""


def render_dataset(
    root: Path, out: Path, predictions: Path | None, ids: Sequence[str], force: bool = False
) -> Iterator[Path]:
    """Yield each file as it is written. Faulty records are named, and do not stop the others."""
    entries = list(read_entries(root))
    records = [entry for entry in entries if isinstance(entry, Record)]
    if unknown := sorted(set(ids) - {record.id for record in records}):
        raise StvgbertError(f"{root / ANNOTATIONS} has no record {unknown[0]!r}. Check the id.")
    predicted = _read_predictions(predictions, records) if predictions else {}
    jobs = [
        (record, out / name)
        for record, name in zip(records, file_names([one.id for one in records]), strict=True)
        if (not ids or record.id in ids) and (not record.is_query or record.id in predicted)
    ]
    inputs = {(root / one.video).resolve() for one in records if one.video.isprintable()}
    inputs |= {predictions.resolve()} if predictions else set()
    if clash := next((target for _, target in jobs if target.resolve() in inputs), None):
        raise StvgbertError(f"{clash} is an input of this command. Choose another --out.")
    outputs = [(record, Output(target, "render", force=force)) for record, target in jobs]

    bad_lines = [] if ids else [entry for entry in entries if isinstance(entry, BadLine)]
    for line in bad_lines:
        say(f"{root / ANNOTATIONS}, line {line.number}: {line.reason}. Correct that line.")
    failed = len(bad_lines)
    for record, output in progress(outputs, "Rendering", len(jobs)):
        try:
            style: Style = "truth" if record.is_label else "prediction"
            overlays = [] if record.is_query else [_overlay(record, record, style)]
            if record.id in predicted:
                overlays.append(_overlay(record, predicted[record.id], "prediction"))
            with output.writing() as scratch:
                render(probe(root / record.video), scratch, overlays, record.segment)
        except StvgbertError as error:
            say(f"{root / ANNOTATIONS}: skipped {record.id!r}. {error}")
            failed += 1
        else:
            yield output.path
    if failed:
        raise StvgbertError(f"{failed} record(s) of {root} were not drawn. Correct those above.")
    if not jobs:
        raise StvgbertError(f"{root} has no labels to draw. Give --predictions for its queries.")


def file_names(ids: Sequence[str]) -> list[str]:
    """`<id>.mp4` where that is plain; all differ, even on a file system that ignores case."""
    stems = [re.sub(r"[^\w.-]+", "_", name).strip(".-")[:MAX_STEM] for name in ids]
    uses = Counter(stem.casefold() for stem in stems)
    repeats: Counter[str] = Counter()
    names = []
    for name, stem in zip(ids, stems, strict=True):
        repeats[name] += 1
        plain = stem == name and stem and uses[stem.casefold()] == 1
        # No stem holds "~", so a marked name cannot meet a plain one.
        mark = "" if plain else f"~{fingerprint([name, repeats[name]])[:12]}"
        names.append(f"{stem or 'record'}{mark}.mp4")
    return names


def _read_predictions(path: Path, records: Sequence[Record]) -> dict[str, Record]:
    predicted: dict[str, Record] = {}
    for one in iter_records(path):
        if fault := one.answer_fault():
            raise StvgbertError(f"{path}: {fault}")
        if predicted.setdefault(one.id, one) is not one:
            raise StvgbertError(f"{path}: record {one.id!r} appears twice. Keep one prediction.")
    if unknown := sorted(predicted.keys() - {record.id for record in records}):
        say(f"{path}: ignored {len(unknown)} that the dataset lacks, such as {unknown[0]!r}.")
    return predicted


def _overlay(record: Record, answer: Record, style: Style) -> Overlay:
    if fault := answer.answer_fault():
        raise StvgbertError(fault)
    span = answer.span or (0, 0)  # Absent truth is drawn like the empty answer, as "no match".
    return Overlay(record.sentence, span if answer.boxes is None else answer.tube(), style)
