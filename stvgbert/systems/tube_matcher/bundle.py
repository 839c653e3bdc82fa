"""Keeping the pretrained models behind the proposals inside a saved matcher's folder."""

import shutil
from pathlib import Path

from stvgbert.files import fingerprint
from stvgbert.nn.hub import SMALL_FILES, WEIGHTS, model_folder
from stvgbert.proposals.settings import ProposalSettings


def bundle_models(folder: Path, settings: ProposalSettings) -> None:
    for name in set(settings.models()):
        source, copy = model_folder(name), _place(folder, name)
        copy.mkdir(parents=True)
        for pattern in [*SMALL_FILES, WEIGHTS]:
            for file in source.glob(pattern):
                shutil.copyfile(file, copy / file.name)


def with_bundled_models(folder: Path, settings: ProposalSettings) -> ProposalSettings:
    """`settings`, naming the copies in `folder`. A matcher fetched from the hub has none."""

    def bundled(name: str | None) -> str | None:
        present = name and (_place(folder, name) / WEIGHTS).is_file()
        return str(_place(folder, name)) if name and present else name

    features = settings.features.model_copy(update={"weights": bundled(settings.features.weights)})
    names = {"detector": bundled(settings.detector), "reid": bundled(settings.reid)}
    return settings.model_copy(update={**names, "features": features})


def _place(folder: Path, name: str) -> Path:
    return folder / "pretrained" / fingerprint(name)
