"""The `validate` stage."""

from stvgbert.console import say
from stvgbert.errors import StvgbertError
from stvgbert.files import write_json
from stvgbert.project.project import Project

CHECKS = "checks.json"


def run(project: Project) -> None:
    from stvgbert.datasets import validation

    settings = project.params.data
    entries = validation.read_entries(project.data, settings.format)
    result = validation.validate(project.data, entries, project.scratch / "probes")
    say(str(result))
    write_json(project.checked / CHECKS, result.to_json())
    usable, set_aside = len(result.dataset.records), len(result.dataset.set_aside)
    if not usable or set_aside > settings.max_set_aside * (usable + set_aside):
        raise StvgbertError(
            f"{set_aside} of the {usable + set_aside} records in {settings.root} are unusable, and "
            f"data.max_set_aside allows {settings.max_set_aside:.1%}. Mend the problems above."
        )
    result.dataset.save(project.checked)
