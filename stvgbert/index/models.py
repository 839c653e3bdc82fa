"""The two pretrained models, loaded when first needed, and the texts that they have embedded."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from stvgbert.errors import StvgbertError
from stvgbert.files import atomic, fingerprint, read_json, write_json
from stvgbert.index.settings import IndexSettings
from stvgbert.index.text_tower import TextTower, tower_config
from stvgbert.nn.hub import model_folder, model_revision
from stvgbert.source import code_fingerprint
from stvgbert.vectors import Vectors

if TYPE_CHECKING:
    from stvgbert.index.detector import OpenDetector
    from stvgbert.index.encoder import ImageTextEncoder

MAX_REMEMBERED = 4096


class Models:
    """Several threads may share one."""

    def __init__(self, settings: IndexSettings) -> None:
        self.settings = settings
        self._lock = threading.RLock()
        self._detector: OpenDetector | None = None
        self._encoder: ImageTextEncoder | None = None
        self._text_towers: dict[str, TextTower | None] = {}
        self._known: dict[tuple[str, tuple[str, ...]], Vectors] = {}

    @property
    def detector(self) -> "OpenDetector":
        with self._lock:
            if self._detector is None:
                from stvgbert.index.detector import OpenDetector

                self._detector = OpenDetector(self.settings.detector, self.settings.patch_share)
            return self._detector

    @property
    def encoder(self) -> "ImageTextEncoder":
        with self._lock:
            if self._encoder is None:
                from stvgbert.index.encoder import ImageTextEncoder

                self._encoder = ImageTextEncoder(self.settings.encoder)
            return self._encoder

    def nouns(self, *phrases: str, keep: bool = False) -> Vectors:
        """The detector's vectors for nouns or short phrases, given without an article."""
        texts = tuple(f"a photo of {'an' if p[:1] in 'aeiou' else 'a'} {p}" for p in phrases)
        return self._embed(
            self.settings.detector, lambda t: self.detector.embed_texts(t), texts, keep
        )

    def captions(self, *texts: str, keep: bool = False) -> Vectors:
        """The encoder's vectors. `keep` is for our own long lists, never for a user's words."""
        return self._embed(
            self.settings.encoder, lambda t: self.encoder.embed_texts(t), texts, keep
        )

    def _embed(
        self,
        model: str,
        embed: Callable[[Sequence[str]], Vectors],
        texts: tuple[str, ...],
        keep: bool,
    ) -> Vectors:
        with self._lock:  # A tokenizer cannot be shared between threads.
            if (model, texts) not in self._known:
                if len(self._known) > MAX_REMEMBERED:
                    self._known.clear()
                if not keep and (tower := self._text_tower(model)):
                    embed = tower.embed_texts
                self._known[model, texts] = _kept(model, embed, texts) if keep else embed(texts)
            return self._known[model, texts]

    def _text_tower(self, model: str) -> TextTower | None:
        """The tower that starts without torch, if there is one for this kind of model."""
        if model not in self._text_towers:
            name = fingerprint([model_revision(model), code_fingerprint(TextTower.__module__)])
            try:
                config = read_json(_asset(f"{name}.json"))
            except (OSError, StvgbertError):
                config = tower_config(model)
                with suppress(OSError):
                    write_json(_asset(f"{name}.json"), config)
            self._text_towers[model] = TextTower(model_folder(model), config) if config else None
        return self._text_towers[model]


def _kept(model: str, embed: Callable[[Sequence[str]], Vectors], texts: tuple[str, ...]) -> Vectors:
    """A long list takes seconds to embed, so its vectors are kept."""
    code = code_fingerprint("stvgbert.index.detector", "stvgbert.index.encoder")
    name = f"{fingerprint([model_revision(model), code, texts])}.npy"
    with suppress(OSError):
        return np.asarray(np.load(_asset(name)))
    vectors = embed(texts)
    with suppress(OSError), atomic(_asset(name)) as scratch:
        np.save(scratch, vectors)
    return vectors


def _asset(name: str) -> Path:
    """The place for a file that is derived from a model, beside the downloaded models."""
    from huggingface_hub import cached_assets_path

    return cached_assets_path("stvgbert") / name
