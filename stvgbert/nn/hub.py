"""Finding and loading a pretrained model: in a folder, in the hub's cache, or else on the hub.

A model's name is a folder, a hub id (`owner/name`), or a hub id with a revision
(`owner/name@revision`). Only `from_pretrained` imports torch.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from stvgbert.console import say
from stvgbert.errors import StvgbertError
from stvgbert.files import file_digest, file_stamp, fingerprint

ModelName = str | os.PathLike[str]

PINNED_REVISIONS = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
}
"""The commit of each default model, so that a change on the hub cannot change an answer."""

HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w.-]*))?")
WEIGHTS = "model.safetensors"
WEIGHT_FILES = [WEIGHTS, "model-*-of-*.safetensors"]
VOCABULARY_FILES = ["tokenizer.json", "vocab.*", "merges.txt", "*.model"]
NEEDED_FILES = ["config.json", "*_config.json", f"{WEIGHTS}.*", *VOCABULARY_FILES, *WEIGHT_FILES]
MODEL_FILES = [*NEEDED_FILES, "special_tokens_map.json", "added_tokens.json"]
"""What we download. A hub repository often holds the same weights in other formats as well."""


def model_folder(name: ModelName) -> Path:
    """The folder that `name` means. The hub is contacted only for a model not yet wholly cached."""
    if not (on_hub := _hub_address(name)):
        return Path(name)
    import huggingface_hub as hub
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    hub_id, revision = on_hub
    wanted: dict[str, Any] = {"revision": revision, "ignore_patterns": "*/*"}
    with suppress(OSError, ValueError, CachedRepoTreeNotFoundError):
        # Only the cached list of the repository's files can show that none is missing. A call
        # of `from_pretrained` by another program leaves some files and no list.
        hub.get_cached_repo_tree(hub_id, revision=revision)
        cached: dict[str, Any] = {"allow_patterns": NEEDED_FILES, "local_files_only": True}
        return Path(hub.snapshot_download(hub_id, **wanted, **cached))
    if not hub.is_offline_mode():
        say(f"Downloading {hub_id} from the Hugging Face hub. This happens once.")
    try:
        return Path(hub.snapshot_download(hub_id, **wanted, allow_patterns=MODEL_FILES))
    except Exception as error:  # The hub's and its HTTP client's errors share no other base.
        reason = str(error).strip().partition("\n")[0]
        raise StvgbertError(
            f"Could not download {hub_id} ({reason}). Check the name and the connection, and run "
            f"the command again. Offline, fetch it elsewhere with `hf download {hub_id} --revision "
            f"{revision}` and copy ~/.cache/huggingface over, or name a folder that holds it."
        ) from None


def model_revision(name: ModelName) -> str:
    """A key that changes whenever the model does: its commit on the hub, or a folder's digest.

    A pinned model needs no download for this, and a process reads a folder's files only once.
    """
    if not (on_hub := _hub_address(name)):
        files = model_files(Path(name))
        return fingerprint({file.name: _digest(file, file_stamp(file)) for file in files})
    return on_hub[1] if re.fullmatch("[0-9a-f]{40}", on_hub[1]) else model_folder(name).name


def with_revision(name: str) -> str:
    """A hub id with its commit, so that it means the same model in every later release."""
    on_hub = _hub_address(name)
    return f"{on_hub[0]}@{model_revision(name)}" if on_hub else name


def model_files(folder: Path, patterns: list[str] = MODEL_FILES) -> list[Path]:
    return sorted({file for pattern in patterns for file in folder.glob(pattern)})


def from_pretrained(class_name: str, name: ModelName, **options: Any) -> Any:
    """Load a transformers model, tokenizer or processor, such as ("AutoTokenizer", "owner/name").

    transformers makes up whatever weights or vocabulary it cannot find. Here that is an error.
    """
    folder = model_folder(name)
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    load = getattr(transformers, class_name).from_pretrained
    options |= {"local_files_only": True, "trust_remote_code": False}
    with reading_model(folder):
        if "Tokenizer" in class_name:
            if not model_files(folder, VOCABULARY_FILES):
                raise ValueError("it has no tokenizer files")
            try:
                return load(folder, **options)
            except ImportError:  # SigLIP's class needs sentencepiece; its tokenizer.json does not.
                return transformers.PreTrainedTokenizerFast.from_pretrained(folder, **options)
        if class_name.endswith(("Processor", "Config")):
            return load(folder, **options)
        model, report = load(folder, use_safetensors=True, output_loading_info=True, **options)
        # A pooling layer is the one part that encoders are often published without.
        if missing := [key for key in report["missing_keys"] if "pooler" not in key]:
            raise ValueError(f"it lacks {min(missing)}")
    return model


@contextmanager
def reading_model(folder: Path) -> Iterator[None]:
    """Turn whatever a library raises about a model's files into one clear message."""
    try:
        yield
    except StvgbertError:
        raise
    except Exception as error:  # safetensors and tokenizers raise bare Exceptions.
        reason = " ".join(str(error).split())[:300]
        if folder.parent.name == "snapshots":
            raise StvgbertError(
                f"The cached model in {folder.parents[1]} is incomplete or of another kind "
                f"({reason}). Check the model's name. If it is right, delete that folder and run "
                "the command again with a connection to the hub."
            ) from None
        raise StvgbertError(
            f"The model in {folder} is damaged or of another kind ({reason}). "
            "Copy it again, or train it again."
        ) from None


def _hub_address(name: ModelName) -> tuple[str, str] | None:
    """The hub id and the revision to load, or None if `name` is a folder."""
    if Path(name).is_dir():
        return None
    match = HUB_NAME.fullmatch(os.fspath(name))
    if not match or Path(name).parent.is_dir():
        raise StvgbertError(
            f"{name}: there is no such model folder. Give a folder, or a hub id like owner/name."
        )
    return match[1], match[2] or PINNED_REVISIONS.get(match[1], "main")


@cache
def _digest(file: Path, stamp: str) -> str:
    """The stamp is an argument so that a changed file is read again."""
    return file_digest(file)
