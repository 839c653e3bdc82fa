"""Starting from a ViLBERT checkpoint, as the paper does."""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file

from stvgbert.errors import StvgbertError
from stvgbert.nn.saving import reading_model
from stvgbert.nn.text import bert_names, renamed
from stvgbert.systems.one_stage.st_vilbert import StVilbert

CO = r"^encoder\.c_layer\.(\d+)\."
# ViLBERT numbers a projection by the stream that it reads: 1 is visual and 2 is text.
VILBERT_NAMES = [
    *bert_names("text."),
    (CO + r"biattention\.(query(?=1)|key(?=2)|value(?=2))\d", r"layers.\1.visual_to_text.\2"),
    (CO + r"biattention\.(query(?=2)|key(?=1)|value(?=1))\d", r"layers.\1.text_to_visual.\2"),
    (CO + r"biOutput\.dense1", r"layers.\1.visual_to_text.out"),
    (CO + r"biOutput\.LayerNorm1", r"layers.\1.visual_to_text.norm"),
    (CO + r"biOutput\.dense2", r"layers.\1.text_to_visual.out"),
    (CO + r"biOutput\.LayerNorm2", r"layers.\1.text_to_visual.norm"),
    (CO + "v_", r"layers.\1.visual_co_feed_forward."),
    (CO + "t_", r"layers.\1.text_co_feed_forward."),
    (r"_forward\.intermediate\.dense", "_forward.widen"),
    (r"_forward\.output\.dense", "_forward.narrow"),
    (r"_forward\.output\.LayerNorm", "_forward.norm"),
    (r"^encoder\.v_layer\.", "layers."),
    (r"^v_embeddings\.image_embeddings", "embedding.feature"),
    (r"^v_embeddings\.image_location_embeddings", "embedding.position"),
    (r"^v_embeddings\.LayerNorm", "embedding.norm"),
]


@dataclass(frozen=True)
class Match:
    loaded: list[str]
    left: list[str]
    """Our tensors for which the file has nothing of the same shape."""
    unused: list[str]

    def __str__(self) -> str:
        def some(names: list[str]) -> str:
            return ", ".join(names[:6]) + (", ..." if len(names) > 6 else "") or "none"

        return (
            f"{len(self.loaded)} of ST-ViLBert's {len(self.loaded) + len(self.left)} tensors "
            f"matched. Not matched: {some(self.left)}. "
            f"Unused in the file ({len(self.unused)}): {some(self.unused)}."
        )


def load_vilbert(fusion: StVilbert, path: Path) -> Match:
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
    return Match(list(matched), [name for name in ours if name not in matched], unused)
