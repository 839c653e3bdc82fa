"""The weights that training starts from: pretrained encoders, ViLBERT, or a saved model."""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file

from stvgbert.console import say
from stvgbert.errors import StvgbertError
from stvgbert.nn.configs import TextShape
from stvgbert.nn.hub import model_folder, model_revision, reading_model
from stvgbert.nn.text import bert_names, renamed
from stvgbert.nn.tokens import SentenceTokenizer
from stvgbert.systems.one_stage.encoder import Encoder, ImageEncoder
from stvgbert.systems.one_stage.network import Stvgbert
from stvgbert.systems.one_stage.settings import SIGLIP, SavedConfig, StvgbertSettings
from stvgbert.systems.one_stage.st_vilbert import StVilbert
from stvgbert.systems.one_stage.tower import TowerEncoder
from stvgbert.video.settings import FrameSettings

CO_LAYER = r"^encoder\.c_layer\.(\d+)\."
# ViLBERT numbers a projection by the stream that it reads: 1 is visual and 2 is text.
VILBERT_NAMES = [
    *bert_names("text."),
    (CO_LAYER + r"biattention\.(query(?=1)|key(?=2)|value(?=2))\d", r"layers.\1.visual_to_text.\2"),
    (CO_LAYER + r"biattention\.(query(?=2)|key(?=1)|value(?=1))\d", r"layers.\1.text_to_visual.\2"),
    (CO_LAYER + r"biOutput\.dense1", r"layers.\1.visual_to_text.out"),
    (CO_LAYER + r"biOutput\.LayerNorm1", r"layers.\1.visual_to_text.norm"),
    (CO_LAYER + r"biOutput\.dense2", r"layers.\1.text_to_visual.out"),
    (CO_LAYER + r"biOutput\.LayerNorm2", r"layers.\1.text_to_visual.norm"),
    (CO_LAYER + "v_", r"layers.\1.visual_co_feed_forward."),
    (CO_LAYER + "t_", r"layers.\1.text_co_feed_forward."),
    (r"_forward\.intermediate\.dense", "_forward.widen"),
    (r"_forward\.output\.dense", "_forward.narrow"),
    (r"_forward\.output\.LayerNorm", "_forward.norm"),
    (r"^encoder\.v_layer\.", "layers."),
    (r"^v_embeddings\.image_embeddings", "embedding.feature"),
    (r"^v_embeddings\.image_location_embeddings", "embedding.position"),
    (r"^v_embeddings\.LayerNorm", "embedding.norm"),
]


def starting_backbone(settings: StvgbertSettings) -> Encoder:
    """The image encoder that training starts from, and so the one whose features are stored."""
    if settings.train.init_from:
        return Stvgbert.load(model_folder(settings.train.init_from)).backbone
    if settings.encoder.architecture == SIGLIP:
        return TowerEncoder.pretrained(str(settings.encoder.weights), settings.encoder.layers)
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
    backbone = starting_backbone(settings)
    config = SavedConfig(
        architecture=settings.encoder.architecture,
        stages=settings.encoder.stages,
        tower=backbone.shape if isinstance(backbone, TowerEncoder) else None,
        model=model,
        text=TextShape.of(model.text_model, model.text_layers),
        frames=frames,
        revisions={name: model_revision(name) for name in pretrained},
    )
    network = Stvgbert(config, backbone)
    network.fusion.text.load_pretrained(model.text_model)
    if checkpoint := settings.train.vilbert_checkpoint:
        say(f"{checkpoint}: {load_vilbert(network.fusion, Path(checkpoint))}")
    return network, SentenceTokenizer.pretrained(model.text_model, model.max_tokens)


@dataclass(frozen=True)
class VilbertMatch:
    loaded: list[str]
    not_loaded: list[str]
    """Our tensors for which the file has nothing of the same shape."""
    unused: list[str]

    def __str__(self) -> str:
        def some(names: list[str]) -> str:
            return ", ".join(names[:6]) + (", ..." if len(names) > 6 else "") or "none"

        return (
            f"{len(self.loaded)} of ST-ViLBert's {len(self.loaded) + len(self.not_loaded)} tensors "
            f"matched. Not matched: {some(self.not_loaded)}. "
            f"Unused in the file ({len(self.unused)}): {some(self.unused)}."
        )


def load_vilbert(fusion: StVilbert, path: Path) -> VilbertMatch:
    with reading_model(path):
        if path.suffix == ".safetensors":
            saved = load_file(path)
        else:
            saved = torch.load(path, "cpu", weights_only=True)
            saved = saved.get("model_state_dict", saved)
        ours = dict(fusion.named_parameters())
        matched, unused = {}, []
        for name, value in saved.items():
            our_name = renamed(name, VILBERT_NAMES)
            if our_name in ours and ours[our_name].shape == value.shape:
                matched[our_name] = value
            else:
                unused.append(name)
    if not matched:
        raise StvgbertError(
            f"Nothing in {path} fits this model. ViLBERT's sizes are those of the `paper` preset."
        )
    fusion.load_state_dict(matched, strict=False)
    return VilbertMatch(list(matched), [name for name in ours if name not in matched], unused)
