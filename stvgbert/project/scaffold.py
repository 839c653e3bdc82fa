"""Making a new project from the files that the package carries."""

import re
import shutil
import subprocess
from pathlib import Path

from stvgbert import __version__
from stvgbert.errors import StvgbertError
from stvgbert.project.dvc_command import dvc
from stvgbert.project.project import GRAPH_FILES, VERSION_FILE

PACKAGE = Path(__file__).resolve().parents[1]
# In a wheel the project files lie inside the package; in a checkout, beside it.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent
COPIED = (
    *GRAPH_FILES,
    ".dvc/.gitignore",
    ".dvc/config",
    ".dvcignore",
    ".gitignore",
    "flows",
    "params.yaml",
    "prefect.toml",
)
SOURCE_DEPENDENCIES = re.compile(r"(?:^( *)- stvgbert/.*\n)+", re.MULTILINE)


def init(folder: Path) -> None:
    """Git, DVC, the stages, their parameters and the flows. No existing file is touched."""
    if clashes := [
        name for name in (*COPIED, VERSION_FILE, "data.dvc") if (folder / name).exists()
    ]:
        raise StvgbertError(
            f"{folder} already holds {', '.join(clashes)}. Choose a new folder, or move those away."
        )
    if not shutil.which("git"):
        raise StvgbertError("A project needs git, which is not installed. Install it.")
    (folder / "data").mkdir(parents=True, exist_ok=True)
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    for name in COPIED:
        source, target = TEMPLATE / name, folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            text = source.read_text(encoding="utf-8")
            # The project has no source folders, so its stages depend on the release instead.
            text = SOURCE_DEPENDENCIES.sub(rf"\1- {VERSION_FILE}\n", text)
            target.write_text(text, encoding="utf-8")
    (folder / VERSION_FILE).write_text(f"{__version__}\n")
    dvc(folder, ["add", "--quiet", "data"])
