"""The `demo`, `validate` and `split` stages."""

from stvgbert.console import say
from stvgbert.datasets.dataset import Dataset
from stvgbert.errors import StvgbertError
from stvgbert.files import read_json, write_json
from stvgbert.pipeline.params import DEMO_ROOT
from stvgbert.pipeline.project import Project

CHECKS = "checks.json"
SPLITS = "splits.json"


def demo(project: Project) -> None:
    from stvgbert.datasets.demo.generate import generate

    records = generate(project.root / DEMO_ROOT, project.params.demo)
    say(f"Demo: {project.params.demo.videos} synthetic videos, {len(records)} sentences.")


def validate(project: Project) -> None:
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


def split(project: Project) -> None:
    from stvgbert.datasets.splits import assign_splits

    record = project.root / SPLITS
    recorded = read_json(record) if record.exists() else {}
    checked = Dataset.load(project.checked, project.data)
    dataset, assigned = assign_splits(checked, recorded, project.params.split)
    write_json(record, assigned)
    dataset.save(project.dataset_folder)
    train, val, test = dataset.split("train"), dataset.split("val"), dataset.split("test")
    say(f"Sentences: {len(train)} train, {len(val)} val, {len(test)} test.")
