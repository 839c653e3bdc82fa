"""A saved model: config.json, safetensors weights and a tokenizer. Loading runs no code."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from stvgbert.errors import StvgbertError
from stvgbert.files import read_json, write_json
from stvgbert.nn.hub import WEIGHT_FILES, WEIGHTS, model_files, reading_model
from stvgbert.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor, nn

FORMAT_VERSION = 1
CONFIG = "config.json"

Config = TypeVar("Config", bound=Settings)


def write_config(folder: Path, system: str, config: Settings) -> None:
    saved = {"format": FORMAT_VERSION, "system": system, "config": config.model_dump(mode="json")}
    write_json(folder / CONFIG, saved)


def read_config(folder: Path) -> tuple[str, dict[str, Any]]:
    """The system that saved this folder, and its settings."""
    saved = read_json(folder / CONFIG) if (folder / CONFIG).is_file() else None
    match saved:
        case {"format": int(version)} if version > FORMAT_VERSION:
            raise StvgbertError(
                f"{folder} holds a model of format {version}, and this release reads up to format "
                f"{FORMAT_VERSION}. Upgrade stvgbert."
            )
        case {"format": int(), "system": str(system), "config": dict(config)}:
            return system, config
    raise StvgbertError(
        f"{folder} is not a saved stvgbert model: it lacks our {CONFIG}. "
        "Give a folder that training wrote, such as artifacts/models/stvgbert."
    )


def read_settings(folder: Path, system: str, kind: type[Config]) -> Config:
    """The settings saved in `folder`. A model of another system than `system` is refused."""
    found, values = read_config(folder)
    if found != system:
        raise StvgbertError(f"{folder} holds a {found} model. Name a saved {system} model.")
    return kind.parse(values, folder / CONFIG)


def write_weights(folder: Path, network: "nn.Module") -> None:
    from safetensors.torch import save

    state = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    # Not save_file, which makes a file that only its owner can read.
    (folder / WEIGHTS).write_bytes(save(state))


def read_weights(folder: Path, network: "nn.Module") -> None:
    """Load the saved weights into `network`, keeping its dtypes. It may be on the meta device."""
    from safetensors import safe_open

    # Tensors are read and converted one by one, without memory mapping, so that the whole fp32
    # file is never in memory beside its bf16 copy.
    with reading_model(folder), safe_open(folder / WEIGHTS, "pt", backend="pread") as file:
        state = {n: file.get_tensor(n).to(t.dtype) for n, t in network.state_dict().items()}
        if unknown := set(file.keys()) - state.keys():
            raise ValueError(f"it has an unknown tensor, {min(unknown)}")
        network.load_state_dict(state, assign=True)


def read_pretrained_weights(folder: Path) -> dict[str, "Tensor"]:
    """Every tensor of a pretrained model, whether it comes in one file or in shards."""
    from safetensors.torch import load_file

    whole = folder / WEIGHTS
    files = [whole] if whole.exists() else model_files(folder, WEIGHT_FILES)
    if not files:
        raise FileNotFoundError(f"it has no {WEIGHTS}")
    return {name: tensor for file in files for name, tensor in load_file(file).items()}
