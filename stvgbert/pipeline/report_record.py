"""The metrics files that git tracks: in the working tree, or at any revision."""

import subprocess
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import orjson

from stvgbert.errors import StvgbertError
from stvgbert.project.params import DEMO_ROOT
from stvgbert.project.project import PARAMS, Project
from stvgbert.project.yaml_file import InvalidYaml, load_yaml
from stvgbert.reports.estimates import KINDS, MEASURES
from stvgbert.systems.table import SYSTEMS

Read = Callable[[str], bytes | None]
"""From a path in the project to that file's content, if it exists."""


@dataclass(frozen=True)
class Recorded:
    systems: dict[str, dict[str, Any]]
    synthetic: bool
    datasets: dict[str, str]
    """By system, DVC's hash of the dataset that it was scored on, where dvc.lock tells."""

    @classmethod
    def now(cls, project: Project) -> Self:
        def read(name: str) -> bytes | None:
            path = project.root / name
            return path.read_bytes() if path.exists() else None

        return cls._read(read, project.params.systems, "")

    @classmethod
    def at(cls, root: Path, commit: str) -> Self:
        def read(name: str) -> bytes | None:
            return _git(root, "cat-file", "blob", f"{commit}:./{name}")

        return cls._read(read, SYSTEMS, f" at {commit[:10]}")

    @classmethod
    def _read(cls, read: Read, systems: Iterable[str], where: str) -> Self:
        metrics = {
            system: _metrics(content, f"metrics/{system}.json{where}")
            for system in systems
            if (content := read(f"metrics/{system}.json")) is not None
        }
        stages = _yaml(read("dvc.lock"), "dvc.lock").get("stages", {})
        datasets = {
            system: dependency["md5"]
            for system in metrics
            for dependency in stages.get(f"evaluate@{system}", {}).get("deps", [])
            if dependency["path"] == "artifacts/dataset"
        }
        # The lock says what was run; params.yaml may have been edited since.
        params = stages.get("validate", {}).get("params", {}).get(PARAMS) or _yaml(
            read(PARAMS), PARAMS
        )
        root = params.get("data", {}).get("root", DEMO_ROOT)
        return cls(metrics, Path(root) == Path(DEMO_ROOT), datasets)


def compare(project: Project, systems: Mapping[str, Any], revision: str) -> dict[str, Any]:
    """The metrics committed at `revision`, and how those of `systems` differ from them."""
    found = _git(
        project.root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"
    )
    if found is None:
        raise StvgbertError(
            f"Git knows no revision {revision!r} in {project.root}. Give a branch, tag or commit."
        )
    commit = found.decode().strip()
    then, now = Recorded.at(project.root, commit), Recorded.now(project)
    if not then.systems:
        raise StvgbertError(
            f"The revision {revision!r} holds no metrics. Choose one where metrics/ was committed "
            "after `dvc repro`."
        )
    changes, notes = {}, []
    for system in (name for name in systems if name in then.systems):
        old, new = then.systems[system], systems[system]
        changes[system] = _change(old, new)
        hashes = {one.datasets.get(system) for one in (then, now)} - {None}
        if len(hashes) > 1 or old["n"] != new["n"] or then.synthetic != now.synthetic:
            notes.append(f"The data has changed since {system} was scored at that revision.")
        if old.get("protocol") != new.get("protocol"):
            notes.append(f"At that revision {system} was scored under another protocol.")
    return {
        "revision": revision,
        "commit": commit,
        "synthetic": then.synthetic,
        "systems": then.systems,
        "changes": changes,
        "notes": notes,
    }


def _change(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    both = old.keys() & new.keys()
    kinds = {kind: _change(old[kind], new[kind]) for kind in KINDS if kind in both}
    return {key: round(new[key] - old[key], 2) for key in MEASURES if key in both} | kinds


def _git(root: Path, *arguments: str) -> bytes | None:
    done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=False)
    return None if done.returncode else done.stdout


def _metrics(content: bytes, name: str) -> dict[str, Any]:
    with suppress(ValueError):
        match orjson.loads(content):
            case {"n": int(), "m_tiou": _} as metrics if all(
                isinstance(metrics.get(key, 0), int | float) for key in MEASURES
            ):
                return dict(metrics)
    raise StvgbertError(f"{name} is not a metrics file. `dvc repro` writes a new one.")


def _yaml(content: bytes | None, name: str) -> dict[str, Any]:
    with suppress(InvalidYaml):
        if isinstance(values := load_yaml(content or b"", name), dict):
            return values
    return {}
