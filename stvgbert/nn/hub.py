"""Finding a model's files: in a folder, in the local cache, or else on the hub."""

import os
import re
from pathlib import Path

from stvgbert.console import say
from stvgbert.errors import StvgbertError

WEIGHTS = "model.safetensors"
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
SMALL_FILES = ["config.json", "*_config.json", "tokenizer.json", "vocab.*", "merges.txt"]


def model_folder(name: str | os.PathLike[str]) -> Path:
    """The folder that `name` means. The hub is contacted only for a model not yet cached."""
    path, hub_id = Path(name), os.fspath(name)
    if path.is_dir():
        return path
    if not HUB_ID.fullmatch(hub_id) or path.parent.is_dir():
        raise StvgbertError(
            f"{name}: there is no such model folder. Give a folder, or a hub id like owner/name."
        )
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(hub_id, WEIGHTS)
    if isinstance(cached, str) and Path(cached).with_name("config.json").exists():
        return Path(cached).parent
    return _download(hub_id)


def _download(hub_id: str) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download

    say(f"Downloading {hub_id} from the Hugging Face hub. This happens once.")
    try:
        snapshot_download(hub_id, allow_patterns=SMALL_FILES)
        # Last, so that cached weights mean a whole model.
        return Path(hf_hub_download(hub_id, WEIGHTS)).parent
    except Exception as error:  # The hub's and its HTTP client's errors share no other base.
        reason = str(error).strip().partition("\n")[0]
        raise StvgbertError(
            f"Could not download {hub_id} ({reason}). Check the name and the connection, and run "
            f"the command again. Offline, fetch it elsewhere with `hf download {hub_id}` and copy "
            "~/.cache/huggingface over, or name a folder that holds its files."
        ) from None
