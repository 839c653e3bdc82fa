"""The zero-shot system's settings."""

from pydantic import Field

from stvgbert.index.settings import IndexSettings


class ZeroShotSettings(IndexSettings):
    min_score: float = Field(default=0.12, ge=0, le=1)
    """A tube that scores lower is turned down."""
    min_confidence: float = Field(default=0.0, ge=0, le=1)
    """Nothing is a candidate that the detector is less sure of being the kind of thing named."""

    def index_settings(self) -> IndexSettings:
        """Those that shape the index. The others can change without indexing again."""
        return IndexSettings(**self.model_dump(include=set(IndexSettings.model_fields)))
