"""Making model versions, and changing which one is in service."""

import shutil
import subprocess
from pathlib import Path
from typing import Any, get_args

from stvgbert.console import say
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic, file_digest, fingerprint, read_json, remove
from stvgbert.nn.saving import read_config
from stvgbert.pipeline.journal import now
from stvgbert.pipeline.params import System
from stvgbert.pipeline.project import Project
from stvgbert.pipeline.provenance import Provenance
from stvgbert.pipeline.registry import REGISTRY, Registry, Version
from stvgbert.pipeline.repro import DvcError, dvc
from stvgbert.pipeline.stage_states import stage_states
from stvgbert.systems.loading import load_grounder


def promote(project: Project, name: str) -> Version:
    """Put in service a version, or the model that DVC last trained for a system."""
    with Registry.changing(project.root) as registry:
        if name in get_args(System):
            model = project.model(name)
            if not model.is_dir():
                raise StvgbertError(f"{model} is missing. Run `stvgbert run train-{name}`.")
            digest = folder_digest(model)
            load_grounder(model)  # A model that cannot load must not displace one that can.
            version = register(project.root, registry, model, digest, _test_metrics(project, name))
        elif found := registry.find(name):
            version = found
        else:
            known = [*(version.name for version in registry.versions), *get_args(System)]
            raise StvgbertError(f"There is no model {name!r}. Choose from {', '.join(known)}.")
        serve(project.root, registry, version)
    return version


def rollback(root: Path) -> Version | None:
    """Undo the last promotion. Returns what is then in service: nothing, if that was the first."""
    with Registry.changing(root) as registry:
        if not registry.served:
            raise StvgbertError("No model is in service, so there is nothing to roll back.")
        registry.served.pop()
        if previous := registry.in_service:
            intact(root, previous)
    return previous


def serve(root: Path, registry: Registry, version: Version) -> None:
    intact(root, version)
    if registry.in_service != version:
        registry.served.append(version.name)


def register(
    root: Path, registry: Registry, model: Path, digest: str, metrics: dict[str, dict[str, Any]]
) -> Version:
    """The version that holds `model`, made if there is none. `digest` is the model's as judged."""
    if known := next((version for version in registry.versions if version.digest == digest), None):
        _copy(model, known.folder(root), digest)
        return known
    provenance = Provenance.read(model)
    system, config = read_config(model)
    number = max((int(version.name[1:]) for version in registry.versions), default=0) + 1
    version = Version(
        name=f"v{number}",
        digest=digest,
        system=system,
        created=now(),
        git_commit=_git_commit(root),
        data_hash=provenance.data_hash if provenance else None,
        demo=provenance.demo if provenance else False,
        params=provenance.params if provenance else {system: config},
        metrics=metrics,
    )
    _copy(model, version.folder(root), digest)
    _track(root, version.folder(root))
    registry.versions.append(version)
    return version


def intact(root: Path, version: Version) -> Path:
    """The version's folder, checked to hold what it held when it was made."""
    folder = version.fetched(root)
    if folder_digest(folder) != version.digest:
        raise StvgbertError(
            f"The files of model {version.name} have changed since it was made. Move {folder} "
            f"away, and restore it with `dvc checkout {REGISTRY}/{folder.name}.dvc` or `dvc pull`."
        )
    return folder


def folder_digest(folder: Path) -> str:
    """Hidden files, which file browsers leave behind, do not count."""
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return fingerprint({path.relative_to(folder).as_posix(): file_digest(path) for path in files})


def _copy(model: Path, folder: Path, digest: str) -> None:
    for leftover in folder.parent.glob(".partial-*"):
        remove(leftover)
    if folder_digest(folder) != digest:
        with atomic(folder) as scratch:
            shutil.copytree(model, scratch)
            if folder_digest(scratch) != digest:
                raise StvgbertError(f"{model} changed while it was being promoted. Try again.")
            remove(folder)


def _track(root: Path, folder: Path) -> None:
    remove(folder.with_suffix(".dvc"))  # A killed `dvc add` may have left half of it.
    try:
        dvc(root, ["add", "--no-relink", str(folder)], log=lambda line: None)
    except DvcError as error:
        say(error.output)
        raise


def _test_metrics(project: Project, system: str) -> dict[str, dict[str, Any]]:
    """Those in metrics/, unless they are an earlier model's."""
    model = project.model(system).relative_to(project.root).as_posix()
    stages = stage_states(project.root, ablations=False)
    scoring = next((s for s in stages if s.name == f"evaluate@{system}"), None)
    scored = scoring and scoring.state not in ("not run", "running") and model not in scoring.causes
    if scored and project.metrics(system).exists():
        return {"test": read_json(project.metrics(system))}
    say(f"This {system} model has not been scored, so its version records no metrics.")
    return {}


def _git_commit(root: Path) -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip() or None
