"""From a model's name or folder to a Grounder."""

import os
from importlib import import_module

from stvgbert.errors import StvgbertError
from stvgbert.nn.hub import model_folder
from stvgbert.nn.saving import read_config
from stvgbert.systems.grounder import Grounder

ZERO_SHOT = "zero-shot"
# Each package's `grounder` module has `load(folder)`. Only the one in use is imported.
PACKAGES = {"stvgbert": "one_stage", "tube-matcher": "tube_matcher", ZERO_SHOT: "zero_shot"}


def load_grounder(model: str | os.PathLike[str]) -> Grounder:
    folder = None if model == ZERO_SHOT else model_folder(model)
    system = read_config(folder)[0] if folder else ZERO_SHOT
    if system not in PACKAGES:
        raise StvgbertError(f"{model} holds an unknown system, {system!r}. Upgrade stvgbert.")
    grounder: Grounder = import_module(f"stvgbert.systems.{PACKAGES[system]}.grounder").load(folder)
    return grounder
