"""Making model versions, and changing which one is in service."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from stvgbert.console import say
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic, file_digest, fingerprint, remove
from stvgbert.nn.saving import read_config
from stvgbert.project.dvc_command import DvcError, dvc
from stvgbert.project.journal import now
from stvgbert.registry.index import REGISTRY, Registry, Version
from stvgbert.registry.provenance import PROVENANCE, Provenance
from stvgbert.training.settings import HISTORY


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
    if known := next((one for one in registry.versions if holds(root, one, model, digest)), None):
        if known.digest == digest:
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


def holds(root: Path, version: Version, model: Path, digest: str) -> bool:
    """Whether the version has the same weights and settings as `model`, whose digest is given."""
    return version.digest == digest or weights_digest(model) == weights_digest(version.folder(root))


def weights_digest(folder: Path) -> str:
    """Of a model's files, without those that only tell how it was trained."""
    files = _files(folder).items()
    return fingerprint({n: file_digest(p) for n, p in files if n not in (HISTORY, PROVENANCE)})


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
    return fingerprint({name: file_digest(path) for name, path in _files(folder).items()})


def _files(folder: Path) -> dict[str, Path]:
    """By relative path. Hidden files, which file browsers leave behind, do not count."""
    return {p.relative_to(folder).as_posix(): p for p in folder.rglob("[!.]*") if p.is_file()}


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


def _git_commit(root: Path) -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip() or None
