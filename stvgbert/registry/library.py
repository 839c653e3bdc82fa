"""`stvgbert.Library`: a folder of videos, with the model and the index that a command would use."""

import os
from pathlib import Path

from stvgbert.console import say
from stvgbert.errors import StvgbertError
from stvgbert.nn.hub import model_folder
from stvgbert.nn.saving import read_config
from stvgbert.registry.serving import default_model, load_model
from stvgbert.registry.video_index import folder_index
from stvgbert.search.library import VideoLibrary
from stvgbert.systems.table import SYSTEMS, ZERO_SHOT
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder

PathLike = str | os.PathLike[str]


class Library(VideoLibrary):
    """`model` is as for `stvgbert.load`, and by default the project's model in service, else
    zero-shot. `index` is a folder for the index, in place of `folder`/.stvgbert."""

    def __init__(
        self, folder: PathLike, model: PathLike | None = None, index: PathLike | None = None
    ) -> None:
        if not Path(folder).is_dir():
            raise StvgbertError(f"{folder} is not a folder. Give a folder of videos.")
        folders = folder_index(Path(folder), None if index is None else Path(index))
        super().__init__(Path(folder).absolute(), load_searcher(model), folders)


def load_searcher(model: PathLike | None) -> ZeroShotGrounder:
    """Like `load_model`, for the systems that answer from the index."""
    chosen = default_model() if model is None else model
    # The config tells, without the seconds that loading a network takes.
    system = ZERO_SHOT if chosen == ZERO_SHOT else read_config(model_folder(chosen))[0]
    if system in SYSTEMS and "index" not in SYSTEMS[system].stores:
        if model is not None:
            raise StvgbertError(
                f"{model} is a {system} model, which cannot search, since it reads each video "
                "anew for each sentence. Give a zero-shot or few-shot model, or use `predict`."
            )
        say(f"That is a {system} model, which cannot search, so {ZERO_SHOT} answers.")
        chosen = ZERO_SHOT
    grounder = load_model(os.fspath(chosen))
    assert isinstance(grounder, ZeroShotGrounder)
    return grounder
