"""Keeping the pretrained models behind the proposals inside a saved matcher's folder."""

import shutil
from pathlib import Path

from stvgbert.files import fingerprint
from stvgbert.nn.hub import WEIGHT_FILES, model_files, model_folder
from stvgbert.proposals.settings import ProposalSettings


def bundle_models(folder: Path, settings: ProposalSettings) -> None:
    for name in set(settings.models()):
        source, copy = model_folder(name), _place(folder, name)
        copy.mkdir(parents=True)
        for file in model_files(source):
            shutil.copyfile(file, copy / file.name)


def with_bundled_models(
    folder: Path, settings: ProposalSettings, revisions: dict[str, str]
) -> ProposalSettings:
    """The proposal settings, changed to name the copies in `folder`.

    A matcher fetched from the hub comes without copies, and gets the revisions it was trained with.
    """

    def bundled(name: str | None) -> str | None:
        if name and model_files(_place(folder, name), WEIGHT_FILES):
            return str(_place(folder, name))
        if name in revisions and "@" not in name and not Path(name).is_dir():
            return f"{name}@{revisions[name]}"
        return name

    features = settings.features.model_copy(update={"weights": bundled(settings.features.weights)})
    names = {"detector": bundled(settings.detector), "reid": bundled(settings.reid)}
    return settings.model_copy(update={**names, "features": features})


def _place(folder: Path, name: str) -> Path:
    return folder / "pretrained" / fingerprint(name)
