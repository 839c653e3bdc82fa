"""What a project adds to `ground` and `predict`, when they run inside one."""

from pathlib import Path
from tempfile import TemporaryDirectory

from stvgbert.console import say
from stvgbert.datasets.records import ANNOTATIONS, Record, Split, read_records
from stvgbert.errors import StvgbertError
from stvgbert.nn.saving import write_config
from stvgbert.project.project import Project, find_root
from stvgbert.registry.index import model_in_service
from stvgbert.registry.provenance import Provenance
from stvgbert.systems.grounder import Grounder
from stvgbert.systems.loading import ZERO_SHOT, load_grounder


def load_model(model: str | None) -> Grounder:
    """What `--model` names, or the default. In a project, zero-shot has the project's settings."""
    chosen = default_model() if model is None else model
    if chosen != ZERO_SHOT or not find_root():
        return load_grounder(chosen)
    project = Project.open()
    settings = project.params.zero_shot
    # Stages run in the project's root, whereas this command may run in any folder below it.
    for key in ("detector", "encoder"):
        if (local := project.root / getattr(settings, key)).is_dir():
            settings = settings.model_copy(update={key: str(local)})
    with TemporaryDirectory() as scratch:
        write_config(folder := Path(scratch, ZERO_SHOT), ZERO_SHOT, settings)
        return load_grounder(folder)


def default_model() -> Path | str:
    root = find_root()
    folder = model_in_service(root) if root else None
    if folder is None:
        return ZERO_SHOT
    if (provenance := Provenance.read(folder)) and provenance.demo:
        say(f"The model in service knows only the demo's drawn people, so {ZERO_SHOT} answers.")
        return ZERO_SHOT
    say(f"Using the model in service, {folder.name}.")
    return folder


def records_to_answer(dataset: Path, split: Split | None) -> list[Record]:
    """A dataset's records. Where they state no split, that of the project's last run counts."""
    if not (dataset / ANNOTATIONS).is_file():
        raise StvgbertError(f"{dataset} holds no {ANNOTATIONS}. Give a dataset's folder.")
    records = read_records(dataset / ANNOTATIONS)
    if split:
        assigned = _assigned_splits(dataset) if any(r.split is None for r in records) else {}
        records = [
            record for record in records if (record.split or assigned.get(record.id)) == split
        ]
    if not records:
        which = f"record in the {split} split. Leave out --split" if split else "record. Add some"
        raise StvgbertError(f"{dataset / ANNOTATIONS} has no {which}.")
    return records


def _assigned_splits(dataset: Path) -> dict[str, Split | None]:
    project = Project.open() if find_root() else None
    if project and project.data.resolve() == dataset.resolve() and project.dataset_folder.exists():
        return {record.id: record.split for record in project.dataset().records}
    return {}
