"""The weights that training starts from."""

from pathlib import Path

from stvgbert.console import say
from stvgbert.nn.configs import TextShape
from stvgbert.nn.hub import model_folder, model_revision
from stvgbert.nn.tokens import SentenceTokenizer
from stvgbert.systems.one_stage.encoder import ImageEncoder
from stvgbert.systems.one_stage.network import Stvgbert
from stvgbert.systems.one_stage.settings import SavedConfig, StvgbertSettings
from stvgbert.systems.one_stage.vilbert import load_vilbert
from stvgbert.video.settings import FrameSettings


def starting_backbone(settings: StvgbertSettings) -> ImageEncoder:
    """The ResNet that training starts from, and so the one whose features are stored."""
    if settings.train.init_from:
        return Stvgbert.load(model_folder(settings.train.init_from)).backbone
    return ImageEncoder(settings.encoder, settings.encoder.stages, pretrained=True)


def starting_model(
    settings: StvgbertSettings, frames: FrameSettings
) -> tuple[Stvgbert, SentenceTokenizer]:
    model = settings.model
    if settings.train.init_from:
        folder = model_folder(settings.train.init_from)
        network = Stvgbert.load(folder)
        network.config = network.config.model_copy(update={"frames": frames})
        say(f"Fine-tuning {settings.train.init_from}, which keeps its own architecture.")
        return network, SentenceTokenizer.load(folder, network.config.model.max_tokens)
    pretrained = filter(None, [settings.encoder.weights, model.text_model])
    config = SavedConfig(
        architecture=settings.encoder.architecture,
        stages=settings.encoder.stages,
        model=model,
        text=TextShape.of(model.text_model, model.text_layers),
        frames=frames,
        revisions={name: model_revision(name) for name in pretrained},
    )
    network = Stvgbert(config, starting_backbone(settings))
    network.fusion.text.load_pretrained(model.text_model)
    if checkpoint := settings.train.vilbert_checkpoint:
        say(f"{checkpoint}: {load_vilbert(network.fusion, Path(checkpoint))}")
    return network, SentenceTokenizer.pretrained(model.text_model, model.max_tokens)
