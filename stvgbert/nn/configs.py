"""Settings of the shared encoders, kept apart so that reading them does not import torch."""

from typing import Self

from pydantic import PositiveInt

from stvgbert.errors import StvgbertError
from stvgbert.files import read_json
from stvgbert.nn.hub import model_folder, reading_model
from stvgbert.settings import Settings


class BackboneConfig(Settings):
    architecture: str = "resnet18"
    """A ResNet, by its name in timm."""
    weights: str | None = "timm/resnet18.a1_in1k"
    """A hub id or a folder; None starts from random weights."""


class TextShape(Settings):
    """The sizes of a BERT."""

    vocabulary: PositiveInt
    positions: PositiveInt
    width: PositiveInt
    heads: PositiveInt
    feed_forward: PositiveInt
    layers: PositiveInt

    @classmethod
    def of(cls, name: str, layers: int) -> Self:
        """The shape of the first `layers` layers of a pretrained BERT."""
        folder = model_folder(name)
        with reading_model(folder):
            config = read_json(folder / "config.json")
            if config.get("model_type") != "bert" or config["num_hidden_layers"] < layers:
                raise StvgbertError(
                    f"{name} is not a BERT of {layers} layers or more. Name another."
                )
            return cls(
                vocabulary=config["vocab_size"],
                positions=config["max_position_embeddings"],
                width=config["hidden_size"],
                heads=config["num_attention_heads"],
                feed_forward=config["intermediate_size"],
                layers=layers,
            )


class TowerShape(Settings):
    """The sizes of SigLIP's image tower, by their names in transformers."""

    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    image_size: PositiveInt
