"""The `train` stage, which hands over to the trainer in the system's row of the table."""

from importlib import import_module

from stvgbert.project.project import Project
from stvgbert.systems.table import SYSTEMS


def run(project: Project, system: str, name: str | None = None) -> None:
    """Train `system` into `project.model(name)`; the name is the system's unless given."""
    import_module(SYSTEMS[system].trainer).run(project, name or system)
