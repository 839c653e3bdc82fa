"""The text towers of OWL-ViT and SigLIP in NumPy, for the few texts that a sentence gives.

Importing torch and transformers takes several times as long as answering from an index. These
towers read the same weights and give the same vectors, and need neither library.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from scipy.special import expit, softmax
from tokenizers import Tokenizer

from stvgbert.nn.hub import WEIGHTS, from_pretrained, model_folder, reading_model
from stvgbert.vectors import Vectors, unit

ACTIVATIONS = {"owlvit": "quick_gelu", "siglip": "gelu_pytorch_tanh"}
"""The families that are implemented here, each with the activation that it is published with."""
FLOAT_TYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}


def tower_config(name: str) -> dict[str, Any]:
    """What `TextTower` needs besides the weights, as JSON. Empty if it cannot run this model.

    This is the slow part, since transformers supplies the defaults and builds the tokenizer.
    """
    folder, config = model_folder(name), from_pretrained("AutoConfig", name)
    family, text = config.model_type, config.get_text_config()
    if family not in ACTIVATIONS or text.hidden_act != ACTIVATIONS[family]:
        return {}
    if not (folder / WEIGHTS).exists():
        return {}
    with reading_model(folder), safe_open(folder / WEIGHTS, "numpy") as file:
        if any(file.get_slice(key).get_dtype() == "BF16" for key in file.keys()):  # noqa: SIM118
            return {}
    stock = from_pretrained("CLIPTokenizer" if family == "owlvit" else "AutoTokenizer", name)
    if stock.is_fast:
        tokenizer = stock.backend_tokenizer
    elif (folder / "tokenizer.json").exists():
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    else:
        return {}
    # SigLIP was trained on texts that are padded to the full length, with no mask.
    length = text.max_position_embeddings
    tokenizer.enable_truncation(length)
    tokenizer.no_padding()
    if family == "siglip":
        tokenizer.enable_padding(length=length, pad_id=stock.pad_token_id)
    return {
        "family": family,
        "layers": text.num_hidden_layers,
        "heads": text.num_attention_heads,
        "eps": text.layer_norm_eps,
        "tokenizer": tokenizer.to_str(),
    }


class TextTower:
    def __init__(self, folder: Path, config: dict[str, Any]) -> None:
        self.is_owl = config["family"] == "owlvit"
        self.layers, self.heads, self.eps = config["layers"], config["heads"], config["eps"]
        self.tokenizer = Tokenizer.from_str(config["tokenizer"])
        with reading_model(folder):
            self._weights = {
                # Only weights in another format, or at an odd place in the file, are copied.
                key.removeprefix("owlvit.").removeprefix("text_model."): np.require(
                    tensor, np.float32, ["ALIGNED"]
                )
                for key, tensor in _mapped_floats(folder / WEIGHTS)
                if "text_" in key or key == "logit_scale"
            }
            self._words = self._weights["embeddings.token_embedding.weight"]

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        """As `OpenDetector.embed_texts` or `ImageTextEncoder.embed_texts` gives them."""
        return np.array([self._embed(self.tokenizer.encode(text).ids) for text in texts])

    def _embed(self, ids: list[int]) -> Vectors:
        if self.is_owl:
            ids = ids[: np.argmax(ids) + 1]  # It reads its end token, which has the highest id.
        positions = self._weights["embeddings.position_embedding.weight"][: len(ids)]
        tokens = self._words[ids] + positions
        for depth in range(self.layers):
            # Both families read only the last token, so the last layer can skip the others.
            first = len(ids) - 1 if depth == self.layers - 1 else 0
            tokens = self._layer(f"encoder.layers.{depth}", tokens, first)
        last = self._norm("final_layer_norm", tokens[-1])
        if self.is_owl:
            return np.append(unit(self._linear("text_projection", last)), np.float32(1))
        return np.exp(self._weights["logit_scale"]) * unit(self._linear("head", last))

    def _layer(self, name: str, tokens: Vectors, first: int) -> Vectors:
        """From all the tokens (T, C) to those from `first` on."""
        normal = self._norm(f"{name}.layer_norm1", tokens)
        queries, keys, values = (
            self._linear(f"{name}.self_attn.{part}_proj", rows)
            .reshape(len(rows), self.heads, -1)
            .swapaxes(0, 1)
            for part, rows in (("q", normal[first:]), ("k", normal), ("v", normal))
        )
        logits = queries @ keys.mT * queries.shape[2] ** -0.5
        if self.is_owl:  # Its tokens attend only to those before them.
            logits[:, ~np.tri(len(tokens), dtype=bool)[first:]] = -np.inf
        attended = (softmax(logits, axis=2) @ values).swapaxes(0, 1).reshape(-1, tokens.shape[1])
        tokens = tokens[first:] + self._linear(f"{name}.self_attn.out_proj", attended)
        wide = self._linear(f"{name}.mlp.fc1", self._norm(f"{name}.layer_norm2", tokens))
        if self.is_owl:
            wide *= expit(1.702 * wide)
        else:
            wide *= 0.5 + 0.5 * np.tanh((2 / np.pi) ** 0.5 * wide * (1 + 0.044715 * wide * wide))
        return tokens + self._linear(f"{name}.mlp.fc2", wide)

    def _linear(self, name: str, rows: Vectors) -> Vectors:
        return rows @ self._weights[f"{name}.weight"].T + self._weights.get(f"{name}.bias", 0)

    def _norm(self, name: str, rows: Vectors) -> Vectors:
        centred = rows - rows.mean(-1, keepdims=True)
        normal = centred / np.sqrt(rows.var(-1, keepdims=True) + self.eps)
        return normal * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]


def _mapped_floats(path: Path) -> Iterator[tuple[str, Vectors]]:
    """A safetensors file's floating-point tensors, in place. Its library would copy each one."""
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    header_end = 8 + int.from_bytes(data[:8].tobytes(), "little")
    for key, entry in json.loads(data[8:header_end].tobytes()).items():
        if dtype := FLOAT_TYPES.get(entry.get("dtype")):
            start, end = entry["data_offsets"]
            yield key, data[header_end:][start:end].view(dtype).reshape(entry["shape"])
