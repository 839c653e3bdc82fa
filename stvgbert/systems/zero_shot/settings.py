"""The zero-shot system's settings."""

from typing import Self

from pydantic import Field

from stvgbert.index.settings import IndexSettings
from stvgbert.nn.hub import with_revision


class ZeroShotSettings(IndexSettings):
    min_score: float = Field(default=0.2, ge=0, le=1)
    """A tube that scores lower is turned down."""
    min_confidence: float = Field(default=0.0, ge=0, le=1)
    """Nothing is a candidate that the detector is less sure of being the kind of thing named."""

    def pinned(self) -> Self:
        """For a saved model, which must go on using the very models that it was made with."""
        names = {key: with_revision(getattr(self, key)) for key in ("detector", "encoder")}
        return self.model_copy(update=names)

    def index_settings(self) -> IndexSettings:
        """Those that shape the index. The others can change without indexing again."""
        return IndexSettings(**self.model_dump(include=set(IndexSettings.model_fields)))
