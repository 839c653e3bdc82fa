"""Tiny models that download nothing."""

import json
import string

import numpy as np
from safetensors.numpy import save_file

from stvgbert.datasets.demo.story import PALETTE

WORDS = [
    *PALETTE,
    *("the", "a", "an", "in", "and", "to", "of", "wearing", "left", "right"),
    *("man", "woman", "shirt", "jacket", "skirt", "pants", "waves", "kicks", "bows", "walks"),
]
WIDTH, LAYERS = 16, 2


def tiny_bert(folder):
    """A BERT with random weights, laid out as on the hub. Returns its folder as a string."""
    letters = string.ascii_lowercase
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", ",", *WORDS]
    vocabulary += [letter for letter in letters if letter not in WORDS]
    vocabulary += [f"##{letter}" for letter in letters]
    square, wide = (WIDTH, WIDTH), (2 * WIDTH, WIDTH)
    tables = {"word": len(vocabulary), "position": 512, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": (n, WIDTH) for name, n in tables.items()}
    modules = {"embeddings.LayerNorm": (WIDTH,)}
    for layer in range(LAYERS):
        parts = {f"attention.self.{name}": square for name in ("query", "key", "value")}
        parts |= {"attention.output.dense": square, "attention.output.LayerNorm": (WIDTH,)}
        parts |= {"intermediate.dense": wide, "output.dense": wide[::-1]}
        parts |= {"output.LayerNorm": (WIDTH,)}
        modules |= {f"encoder.layer.{layer}.{name}": shape for name, shape in parts.items()}
    for name, shape in modules.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    rng = np.random.default_rng(0)
    weights = {
        name: rng.normal(name.endswith("LayerNorm.weight"), 0.2, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
    config = {
        "model_type": "bert",
        "vocab_size": len(vocabulary),
        "max_position_embeddings": 512,
        "hidden_size": WIDTH,
        "num_attention_heads": 2,
        "intermediate_size": 2 * WIDTH,
        "num_hidden_layers": LAYERS,
    }
    folder.mkdir(parents=True, exist_ok=True)
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocab.txt").write_text("\n".join(vocabulary))
    return str(folder)


def tiny_overrides(bert):
    """Parameters, by dotted name, for a project that runs in seconds. `bert` is tiny_bert's."""
    model = {"text_model": bert, "text_layers": LAYERS, "width": 16, "heads": 2, "feed_forward": 16}
    return {
        "demo.videos": 12,
        "frames.size": [64, 96],
        "stvgbert.encoder.weights": None,
        "stvgbert.model": model | {"co_layers": 1, "deconvolutions": [8, 8, 8]},
        "stvgbert.train.epochs": 1,
        "proposals.features": {"weights": None, "stages": 1},
        "tube-matcher.model": dict(model),
        "tube-matcher.train.epochs": 1,
    }
