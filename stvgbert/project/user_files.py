"""Keeping DVC from deleting the user's files, and from turning their links into copies."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from stvgbert.console import say
from stvgbert.datasets.demo.settings import SOURCE
from stvgbert.datasets.records import ANNOTATIONS
from stvgbert.errors import StvgbertError
from stvgbert.project.params import DEMO_ROOT
from stvgbert.project.project import PARAMS, Project
from stvgbert.project.yaml_file import load_yaml, write_yaml

DATA, DATA_POINTER = "data", "data.dvc"
HOME = ".stvgbert"
DEMO_FILE = re.compile(r"videos/demo-\d+\.mp4|(.*/)?(\.partial-.*|\.DS_Store)")


def outputs_in_use(folder: Path, stage: dict[str, Any]) -> Iterator[Path]:
    """What already lies where a stage, as written in a dvc.yaml in `folder`, puts its outputs."""
    body = stage.get("do", stage)
    for entry in (entry for key in ("outs", "metrics", "plots") for entry in body.get(key, [])):
        path = entry if isinstance(entry, str) else next(iter(entry))
        pattern = re.sub(r"\$\{.*?\}", "*", path)
        start = Path(os.path.normpath(folder / body.get("wdir", ".")))
        yield from (start / name for name in glob.glob(pattern, root_dir=start))  # noqa: PTH207


def protect_user_files(root: Path, addresses: Sequence[str]) -> None:
    """Call before DVC runs these stages, or all stages if none is given."""
    demo = root / DEMO_ROOT
    # The stage checks too, but a project from an earlier `init` lets DVC delete the folder first.
    if Project.open(root).data == demo or any(a.endswith(f":{DEMO_ROOT}") for a in addresses):
        require_only_demo_files(demo)
    keep_links(root)


def require_only_demo_files(demo: Path) -> None:
    if stranger := next(_not_from_demo_stage(demo), None):
        raise StvgbertError(
            f"The demo stage would delete {demo}, but it did not make {stranger}. Move your own "
            f"files away. If they are a dataset, put them in {DATA}/ and set data.root to "
            f"`{DATA}` in {PARAMS}."
        )


def _not_from_demo_stage(demo: Path) -> Iterator[Path]:
    for path in (path for path in (demo, *demo.rglob("*")) if path.is_file()):
        if path == demo / ANNOTATIONS:
            if not all(SOURCE.encode() in line for line in path.read_bytes().splitlines()):
                yield path
        elif not DEMO_FILE.fullmatch(path.relative_to(demo).as_posix()):
            yield path


def keep_links(root: Path) -> None:
    """If data/ holds links, stop DVC from caching it, since caching replaces each with a copy."""
    pointer = root / DATA_POINTER
    if not (pointer.is_file() and has_links(root)):
        return
    values = load_yaml(pointer.read_bytes(), DATA_POINTER, editable=True)
    match values:
        case {"outs": [dict(output)]} if output.get("cache", True):
            output["cache"] = False
            write_yaml(pointer, values)
            say(
                f"{DATA}/ holds links, so {DATA_POINTER} now says `cache: false`. DVC notices "
                f"changes in {DATA}/, but keeps no copy of it, and `dvc push` leaves it out."
            )


def has_links(root: Path) -> bool:
    """Whether data/ holds symbolic or hard links that the user made."""
    # An index of videos shares its entries with other indexes through hard links.
    own = (path for path in (root / DATA).rglob("*") if HOME not in path.relative_to(root).parts)
    files = (path for path in own if not path.is_dir())
    if not any(file.is_symlink() or file.stat().st_nlink > 1 for file in files):
        return False
    from dvc.config import Config

    # With these cache types, DVC itself turns the files into links.
    types = Config(str(root / ".dvc"))["cache"].get("type") or []
    return not {"symlink", "hardlink"} & set(types)
