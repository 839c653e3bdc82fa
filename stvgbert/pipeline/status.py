"""What `status` and `models list` show."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from stvgbert.pipeline.dvc.stage_states import stage_states
from stvgbert.project.journal import recent_runs
from stvgbert.registry.index import Registry, Version

RECENT = 5


def status(root: Path) -> dict[str, Any]:
    version = Registry.read(root).in_service
    return {
        "stages": [asdict(stage) for stage in stage_states(root)],
        "flow_runs": [asdict(run) for run in recent_runs(root, RECENT)],
        "in_service": version.model_dump(mode="json") if version else None,
    }


def status_text(facts: dict[str, Any]) -> str:
    stages = [(s["name"], s["state"], ", ".join(s["causes"])) for s in facts["stages"]]
    runs = [(r["flow"], r["started"], r["state"], r["outcome"]) for r in facts["flow_runs"]]
    serving = [_row(Version(**facts["in_service"]))] if facts["in_service"] else []
    return _sections({"Stages": stages, "Recent flow runs": runs, "Model in service": serving})


def registry_text(registry: Registry) -> str:
    versions = [
        (*_row(version), "in service" if version == registry.in_service else "")
        for version in registry.versions
    ]
    decisions = [(one.at, one.system, str(one)) for one in registry.decisions[-RECENT:]]
    return _sections({"Versions": versions, "Recent decisions": decisions})


def _row(version: Version) -> tuple[str, ...]:
    scores = [
        f"{split} m_vIoU {metrics['m_viou']:.2f}"
        for split, metrics in version.metrics.items()
        if "m_viou" in metrics
    ]
    commit = version.git_commit or ""
    return (
        version.name,
        version.system,
        version.created,
        f"commit {commit[:8]}{commit[40:]}" if commit else "",
        f"data {version.data_hash[:8]}" if version.data_hash else "",
        " ".join([*scores, "(synthetic demo)"] if version.demo else scores),
    )


def _sections(sections: dict[str, Sequence[Sequence[str]]]) -> str:
    return "\n\n".join(f"{title}\n{_table(rows) or '  none'}" for title, rows in sections.items())


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)) for row in rows)
    return "\n".join(f"  {line.rstrip()}" for line in lines)
