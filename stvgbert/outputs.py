"""The one rule for the files that commands write: none may cost the user a file.

A corrected prediction is a label, and looks just like a prediction. So we keep a receipt for each
result, with a digest of its content, and a file counts as ours only while it matches its receipt.
"""

import os
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Literal

from stvgbert.errors import StvgbertError
from stvgbert.files import atomic, file_digest, fingerprint, refuse_overwriting, state_folder

Kind = Literal["predictions", "export", "render", "page"]
"""The results that can be made again, so that a later one of the same kind may replace them."""


class Output:
    """A file that a command will write. Make it before the long work: it refuses at once.

    With no `kind`, the result may be labels, and a later command needs `force` to replace it.
    """

    def __init__(
        self, path: Path, kind: Kind | None, inputs: Iterable[Path] = (), force: bool = False
    ) -> None:
        self.path, self.kind, self.force = path, kind, force
        refuse_overwriting(path, inputs)
        if path.exists() and not path.is_file():
            what = "a folder" if path.is_dir() else "not a regular file"
            raise StvgbertError(f"{path} is {what}. Give the name of a file to write.")
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path.parent, os.W_OK | os.X_OK):
            raise StvgbertError(f"{path} is in a read-only folder. Choose another output path.")
        if reason := self._reason_to_keep():
            raise StvgbertError(
                f"{path} {reason}. Choose another output path, or give --force to replace it."
            )

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a scratch path, whose file replaces the output when it is whole."""
        with atomic(self.path) as scratch:
            yield scratch
            # The work may have taken hours, in which someone corrected the earlier result.
            if self._reason_to_keep():
                spare = scratch.rename(_unused_name(self.path))
                raise StvgbertError(
                    f"{self.path} changed while this command ran, and was kept. "
                    f"The new result is in {spare}."
                )
            receipt = _receipt(scratch, self.kind) if self.kind else ""
        # Without a receipt the next command asks for --force, which is no reason to fail this one.
        with suppress(OSError):
            _receipt_path(self.path).unlink(missing_ok=True)
            if receipt:
                _receipt_path(self.path).parent.mkdir(parents=True, exist_ok=True)
                _receipt_path(self.path).write_text(receipt)

    def _reason_to_keep(self) -> str | None:
        try:
            found = self.path.lstat()
        except FileNotFoundError:
            return None
        if self.force:
            return None
        if stat.S_ISLNK(found.st_mode):
            return "is a link"
        if not found.st_mode & stat.S_IWUSR:
            return "is read-only"
        if not found.st_size or (self.kind and is_untouched(self.path, self.kind)):
            return None
        if self.kind and _receipt_path(self.path).exists():
            return "holds other content than this command wrote there, such as corrections"
        return "already exists, and may be the only copy"


@contextmanager
def output_folder(folder: Path, inputs: Iterable[Path], force: bool) -> Iterator[Path]:
    """Yield the place for an export of many files, which is a new or an empty folder.

    A folder in use needs `force`. Even then it loses only files whose names the export takes.
    """
    if not (folder.is_dir() and any(folder.iterdir())):
        yield folder
        return
    if not force:
        raise StvgbertError(
            f"{folder} is not empty, and may hold corrections. Choose a new folder, "
            "or give --force to replace the files in it that have the same names."
        )
    inputs = list(inputs)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as parent:
        made = Path(parent, "export")
        yield made
        files = [path for path in made.rglob("*") if path.is_file()]
        outputs = [Output(folder / path.relative_to(made), None, inputs, force) for path in files]
        for path, output in zip(files, outputs, strict=True):
            path.replace(output.path)


def is_untouched(path: Path, kind: Kind) -> bool:
    """Whether `path` is a result of this kind, exactly as a command wrote it there."""
    try:
        return _receipt_path(path).read_text() == _receipt(path, kind)
    except OSError:
        return False


def _receipt(path: Path, kind: Kind) -> str:
    return f"{kind} {file_digest(path)}\n"


def _receipt_path(path: Path) -> Path:
    return state_folder() / "receipts" / fingerprint(str(path.resolve()))


def _unused_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(name for name in names if not os.path.lexists(name))
