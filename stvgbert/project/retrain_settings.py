"""Settings of retraining and of its schedule."""

from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from stvgbert.settings import Settings
from stvgbert.systems.table import SYSTEMS

LearningSystem: Any = Literal[tuple(name for name, system in SYSTEMS.items() if system.learns)]


class RetrainSettings(Settings):
    system: LearningSystem = "few-shot"
    margin: float = Field(default=1.0, ge=0, le=100)
    """Points by which a new model must lead, besides the lead's interval lying above 0."""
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
