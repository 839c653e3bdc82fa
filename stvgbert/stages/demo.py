"""The `demo` stage."""

from stvgbert.console import say
from stvgbert.datasets.demo.generate import generate
from stvgbert.files import remove
from stvgbert.project.params import DEMO_ROOT
from stvgbert.project.project import Project
from stvgbert.project.user_files import require_only_demo_files


def run(project: Project) -> None:
    folder = project.root / DEMO_ROOT
    require_only_demo_files(folder)
    remove(folder)
    records = generate(folder, project.params.demo)
    say(f"Demo: {project.params.demo.videos} synthetic videos, {len(records)} sentences.")
