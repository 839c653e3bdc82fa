"""The `demo` stage."""

from stvgbert.console import say
from stvgbert.datasets.demo.generate import generate
from stvgbert.project.params import DEMO_ROOT
from stvgbert.project.project import Project


def run(project: Project) -> None:
    records = generate(project.root / DEMO_ROOT, project.params.demo)
    say(f"Demo: {project.params.demo.videos} synthetic videos, {len(records)} sentences.")
