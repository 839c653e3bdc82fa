"""A report's tables. Those of results have the papers' layout."""

from collections.abc import Iterable, Mapping
from typing import Any

from stvgbert.reports.ablations import FULL, GLOSSARIES, ROWS, TITLES
from stvgbert.reports.content import Report
from stvgbert.reports.estimates import CONFIDENCE, KINDS, MEASURES, Estimate, leading
from stvgbert.reports.layout import Cell, Column, Row, Table
from stvgbert.reports.learning import learning_table
from stvgbert.reports.presence import presence_tables
from stvgbert.reports.verdicts import MEANINGS, own_answer_warnings

SYNTHETIC = "synthetic demo"
INTERVALS = f"Intervals are {CONFIDENCE}% bootstrap intervals by recording."
PROPOSAL_MEASURES = {
    "proposals_per_sentence": "Tubes per sentence",
    "recall": "Recall",
    "best_m_viou": "Best tube",
    "best_trimmed_m_viou": "Best tube, true span",
    "random_m_viou": "Random tube",
}

Place = tuple[str | None, str]
"""A column of results: the kind of sentence, None for all, and the measure."""


def metrics_tables(report: Report) -> list[Table]:
    """The systems, the trivial baselines and the published figures; then any false alarms."""
    if not report.systems:
        return []
    places = _places(report.systems.values())
    rows = [Row(name, _cells(one, places), "main") for name, one in report.systems.items()]
    first = next(iter(report.systems.values()))
    whole = report.whole_frame or first.get("baselines", {}).get("whole_frame")
    references = {"Whole frame, whole segment": whole}
    for name, figures in report.systems.items():
        misled = figures.get("baselines", {}).get("other_sentences")
        references[f"{name}, given another video's sentence"] = misled
    references |= {f"{name} (quoted)": figures for name, figures in report.published.items()}
    rows += [Row(name, _cells(one, places), "reference") for name, one in references.items() if one]
    note = f"In percent. {_coverage(first)} {INTERVALS if first.get('intervals') else ''}".strip()
    if report.published:
        note += f" Quoted rows are as published for all of {report.benchmark}, not measured here."
    note = "\n".join([*own_answer_warnings(report), note, MEANINGS])
    results = Table(_titled("Test results", report), "Method", _columns(places), rows, note)
    return [results, *presence_tables(report.systems, _titled("Absent targets", report))]


def learning_tables(report: Report) -> list[Table]:
    return [
        learning_table(
            curve, _titled(f"Learning curve of {name}", report), report.recordings["other"]
        )
        for name, figures in report.systems.items()
        if (curve := figures.get("learning_curve"))
    ]


def ablation_tables(report: Report) -> list[Table]:
    return [_ablation_table(report, system) for system in report.ablations]


def comparison_tables(report: Report) -> list[Table]:
    """Each system at the other revision, now, and the change."""
    if not (against := report.against):
        return []
    then = against["revision"] + (f" ({SYNTHETIC})" if against["synthetic"] else "")
    places = _places([*against["systems"].values(), *report.systems.values()])
    rows = []
    for system in against["systems"] | report.systems:
        rows.append(Row(f"{system} at {then}", _cells(against["systems"].get(system, {}), places)))
        rows.append(Row(f"{system} now", _cells(report.systems.get(system, {}), places)))
        if change := against["changes"].get(system):
            rows.append(Row("  change", _cells(change, places, "+")))
    title = _titled(f"Against {against['revision']}, commit {against['commit'][:10]}", report)
    return [Table(title, "Method", _columns(places), rows, " ".join(against["notes"]))]


def breakdown_tables(report: Report) -> list[Table]:
    systems = {name: one for name, one in report.systems.items() if "breakdowns" in one}
    if not systems:
        return []
    first = next(iter(systems.values()))
    key, columns = leading(first), [Column("Sentences"), *map(Column, systems)]
    tables = []
    for name, groups in first["breakdowns"].items():
        rows = []
        for label, group in groups.items():
            cells = [cell(one["breakdowns"][name][label], key) for one in systems.values()]
            rows.append(Row(label, [Cell(str(group["n"])), *cells]))
        subject = name.replace("_", " ")
        title = _titled(f"{MEASURES[key]} by {subject}", report)
        tables.append(Table(title, subject.capitalize(), columns, rows))
    return [table for table in tables if table.rows]


def proposal_tables(report: Report) -> list[Table]:
    rows = [
        Row(split, [Cell(str(figures["n"])), *(cell(figures, key) for key in PROPOSAL_MEASURES)])
        for split, figures in report.proposals.items()
        if figures["n"]
    ]
    columns = [Column("Sentences"), *map(Column, PROPOSAL_MEASURES.values())]
    note = (
        "Recall is the percentage of sentences with a matching tube. The last three are m_vIoU; "
        "the best tube is chosen with the truth."
    )
    return [Table(_titled("Tube proposals", report), "Split", columns, rows, note)] if rows else []


def cell(figures: Mapping[str, Any], key: str, sign: str = "") -> Cell:
    if key not in figures:
        return Cell()
    interval = ", ".join(f"{end:{sign}z.1f}" for end in figures.get("intervals", {}).get(key, []))
    return Cell(f"{figures[key]:{sign}z.2f}", interval, key == leading(figures))


def _ablation_table(report: Report, system: str) -> Table:
    ablation = report.ablations[system]
    results, seeds, quoted = ablation["rows"], ablation["seeds"], ablation["published"]
    places, key = _places(results.values()), leading(results[FULL])
    quoted_places = _places(quoted.values())
    columns = [*_columns(places), Column(f"{MEASURES[key]} against full")]
    columns += [Column("Range over seeds")] if len(seeds) > 1 else []
    columns += [Column(kind or MEASURES[name], "Quoted") for kind, name in quoted_places]
    rows = []
    for row, result in results.items():
        label = ROWS[system][row]
        cells = [*_cells(result, places), cell(result.get("against_full", {}), key, "+")]
        if len(seeds) > 1:
            cells.append(Cell(f"{min(result['by_seed']):.1f} to {max(result['by_seed']):.1f}"))
        cells += _cells(quoted.get(row, {}), quoted_places)
        rows.append(Row(label, cells, "plain" if "against_full" in result else "main"))
    runs = f"the mean of {len(seeds)} seeds" if len(seeds) > 1 else "one seed"
    note = (
        f"In percent; {results[FULL]['n']} test sentences, {runs}. {INTERVALS} They leave out the "
        f"variation between seeds. {GLOSSARIES[system]}"
    )
    if quoted:
        note += f" Quoted figures are the paper's m_vIoU on {report.benchmark}."
    return Table(_titled(f"Ablation, as {TITLES[system]}", report), "Method", columns, rows, note)


def _places(results: Iterable[Estimate]) -> list[Place]:
    """The papers give three measures for each kind of sentence, where there are two kinds."""
    found = {
        (kind, key)
        for figures in results
        for kind in (None, *KINDS)
        for key in (figures.get(kind, {}) if kind else figures)
        if key in MEASURES
    }
    places: list[Place] = [(None, key) for key in MEASURES]
    if {kind for kind, _ in found} >= set(KINDS):
        boxed = any(key == "m_viou" for _, key in found)
        keys = [key for key in MEASURES if key != "m_tiou" or not boxed]
        places = [(None, "m_viou"), (None, "m_tiou"), *((k, key) for k in KINDS for key in keys)]
    return [place for place in places if place in found]


def _columns(places: list[Place]) -> list[Column]:
    everything = "all" if any(kind for kind, _ in places) else ""
    return [Column(MEASURES[key], (kind or everything).capitalize()) for kind, key in places]


def _cells(figures: Estimate, places: list[Place], sign: str = "") -> list[Cell]:
    return [cell(figures.get(kind, {}) if kind else figures, key, sign) for kind, key in places]


def _coverage(figures: Estimate) -> str:
    text = f"{figures['n']} test sentences, {figures.get('protocol', 'official')} protocol."
    if (boxed := figures.get("n_with_boxes", figures["n"])) < figures["n"]:
        text += f" vIoU covers the {boxed} that have boxes."
    if left_out := figures.get("left_out"):
        text += f" {left_out} more were unusable and are left out."
    return text


def _titled(title: str, report: Report) -> str:
    return f"{title} ({SYNTHETIC})" if report.synthetic else title
