"""Settings of retraining and of its schedule."""

from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from stvgbert.settings import Settings


class RetrainSettings(Settings):
    system: Literal["stvgbert", "tube-matcher"] = "stvgbert"
    margin: float = Field(default=1.0, ge=0, le=100)
    """Points of validation m_vIoU by which a new model must lead to be promoted."""
    cron: str = "0 3 * * *"
    timezone: str = "UTC"

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone such as UTC or Europe/Paris") from None
        return name
