"""`report`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def report(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    against: Annotated[
        str | None, typer.Option(metavar="REV", help="Compare with a git revision's metrics.")
    ] = None,
) -> None:
    """Print the metric tables, and write reports/index.html."""
    from stvgbert.console import say
    from stvgbert.pipeline.report import Findings
    from stvgbert.project.project import Project
    from stvgbert.reports import tables
    from stvgbert.reports.layout import as_text

    findings = Findings(Project.open(), against)
    found = findings.report
    shown = [
        *tables.metrics_tables(found),
        *tables.learning_tables(found),
        *tables.ablation_tables(found),
        *tables.comparison_tables(found),
    ]
    text = "\n\n".join([*map(as_text, shown), *found.verdicts])
    print(json.dumps(asdict(found), indent=2) if as_json else text)
    for note in found.notes:
        say(note)
    say(f"Wrote {findings.write_page()}.")
