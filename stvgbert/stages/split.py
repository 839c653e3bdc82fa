"""The `split` stage."""

from stvgbert.console import say
from stvgbert.datasets.dataset import Dataset
from stvgbert.datasets.splits import assign_splits
from stvgbert.files import read_json, write_json
from stvgbert.project.project import Project

SPLITS = "splits.json"


def run(project: Project) -> None:
    record = project.root / SPLITS
    recorded = read_json(record) if record.exists() else {}
    checked = Dataset.load(project.checked, project.data)
    dataset, assigned = assign_splits(checked, recorded, project.params.split)
    write_json(record, assigned)
    dataset.save(project.dataset_folder)
    train, val, test = dataset.split("train"), dataset.split("val"), dataset.split("test")
    say(f"Sentences: {len(train)} train, {len(val)} val, {len(test)} test.")
