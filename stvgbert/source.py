"""Fingerprints of the package's own code, so that a stored result follows the code that made it."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from stvgbert import __version__
from stvgbert.files import fingerprint

PACKAGE = Path(__file__).resolve().parent
PLUMBING = (
    "stvgbert.console",
    "stvgbert.errors",
    "stvgbert.files",
    "stvgbert.outputs",
    "stvgbert.parallel",
    "stvgbert.project",
    "stvgbert.settings",
    "stvgbert.source",
    "stvgbert.store",
    "stvgbert.systems.table",
)
"""Modules and packages that shape no result. Imports are not followed into them."""


@cache
def code_fingerprint(*modules: str) -> str:
    """Changes with the source of these modules, and of those in the package that they import.

    Give dotted names, such as "stvgbert.video.packed". The modules are read, not imported.
    """
    return _fingerprint_of(source_files(*modules))


def release() -> str:
    """The version, with a fingerprint of all the code: installs from git share a version number."""
    code = {path for path in PACKAGE.rglob("*.py") if PACKAGE / "template" not in path.parents}
    return f"{__version__}+{_fingerprint_of(code)[:12]}"


def source_files(*modules: str) -> set[Path]:
    """The files of these modules and of all that they import, also inside functions."""
    found, waiting = set(), [_file_of(name) for name in modules if name.startswith("stvgbert.")]
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _imported_by(path)
    return found


@cache
def _imported_by(path: Path) -> list[Path]:
    names = []
    for node in _statements(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    skipped = tuple(f"{name}." for name in PLUMBING)
    ours = (n for n in names if n.startswith("stvgbert.") and not f"{n}.".startswith(skipped))
    return [file for file in map(_file_of, ours) if file.is_file()]


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but it skips expressions, which are most nodes and hold no import."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)


def _file_of(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


def _fingerprint_of(files: set[Path]) -> str:
    return fingerprint({f.relative_to(PACKAGE).as_posix(): f.read_text("utf-8") for f in files})
