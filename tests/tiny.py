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
        "stvgbert.train.augmented_frames": 0,
        "proposals.features": {"weights": None, "stages": 1},
        "tube-matcher.model": dict(model),
        "tube-matcher.train.epochs": 1,
    }


TOWER = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
PICTURE_SIDE = 64


def tiny_owl(folder):
    """An OWL-ViT with random weights, laid out as on the hub. Returns its folder as a string."""
    return _tiny_two_towers(folder, "OwlViT", "OwlViTForObjectDetection", projection_dim=32)


def tiny_siglip(folder):
    return _tiny_two_towers(folder, "Siglip", "SiglipModel")


def tiny_clip(folder):
    return _tiny_two_towers(folder, "CLIP", "CLIPModel", projection_dim=32)


def _tiny_two_towers(folder, family, model_class, **options):
    import torch
    import transformers

    letters = [letter + end for letter in string.ascii_lowercase for end in ("", "</w>")]
    tokens = [*letters, "<|startoftext|>", "<|endoftext|>"]
    text = {"vocab_size": len(tokens), "max_position_embeddings": 16}
    text |= {"bos_token_id": len(letters), "eos_token_id": len(letters) + 1}
    config = getattr(transformers, f"{family}Config")(
        text_config=TOWER | text,
        vision_config=TOWER | {"image_size": PICTURE_SIDE, "patch_size": 16},
        **options,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = getattr(transformers, model_class)(config)
        # transformers starts biases at 0 and norms at 1, which would hide mistakes with either.
        for name, weights in model.named_parameters():
            is_gain = "norm" in name and name.endswith("weight")
            torch.nn.init.normal_(weights, float(is_gain), 0.05 if "box_head" in name else 0.15)
    model.save_pretrained(folder)
    vocabulary = {token: number for number, token in enumerate(tokens)}
    transformers.CLIPTokenizer(vocabulary, []).save_pretrained(folder)
    square = {"height": PICTURE_SIDE, "width": PICTURE_SIDE}
    sizes = {"size": square} | ({"crop_size": square} if family == "CLIP" else {})
    getattr(transformers, f"{family}ImageProcessor")(**sizes).save_pretrained(folder)
    return str(folder)
