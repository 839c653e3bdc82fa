"""From a model's name or folder to a Grounder."""

import os
from importlib import import_module

from stvgbert.errors import StvgbertError
from stvgbert.nn.hub import model_folder
from stvgbert.nn.saving import read_config
from stvgbert.systems.grounder import Grounder
from stvgbert.systems.table import SYSTEMS, ZERO_SHOT


def load_grounder(model: str | os.PathLike[str]) -> Grounder:
    folder = None if model == ZERO_SHOT else model_folder(model)
    system = read_config(folder)[0] if folder else ZERO_SHOT
    if system not in SYSTEMS:
        raise StvgbertError(f"{model} holds an unknown system, {system!r}. Upgrade stvgbert.")
    grounder: Grounder = import_module(SYSTEMS[system].loader).load(folder)
    return grounder
