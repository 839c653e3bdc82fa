"""From a model's name or folder to a Grounder."""

import os
from importlib import import_module
from pathlib import Path

from stvgbert.errors import StvgbertError
from stvgbert.files import read_json
from stvgbert.nn.hub import model_folder
from stvgbert.nn.saving import read_config
from stvgbert.systems.grounder import Grounder
from stvgbert.systems.table import SYSTEMS, ZERO_SHOT
from stvgbert.training.settings import THRESHOLD


def load_grounder(model: str | os.PathLike[str]) -> Grounder:
    folder = None if model == ZERO_SHOT else model_folder(model)
    system = read_config(folder)[0] if folder else ZERO_SHOT
    if system not in SYSTEMS:
        raise StvgbertError(f"{model} holds an unknown system, {system!r}. Upgrade stvgbert.")
    grounder: Grounder = import_module(SYSTEMS[system].loader).load(folder)
    grounder.name = _name(model, system, folder)
    if folder and (folder / THRESHOLD).exists():
        grounder.min_score = read_json(folder / THRESHOLD)["min_score"]
    return grounder


def _name(model: str | os.PathLike[str], system: str, folder: Path | None) -> str:
    """A hub id as it is. Of a folder, only its own name: records must not give away paths."""
    if folder is None or not Path(model).is_dir():
        return os.fspath(model)
    return system if (own := folder.resolve().name) == system else f"{system}:{own}"
