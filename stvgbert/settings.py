"""The base of every component's typed settings."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from stvgbert.errors import StvgbertError


class Settings(BaseModel):
    """Immutable, and strict about names, so that a mistyped setting never passes unnoticed."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True, validate_default=True
    )

    @classmethod
    def parse(cls, values: Any, source: object) -> Self:
        """Build from plain values; `source` names where they came from in the error."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise StvgbertError(f"{source}: {explain(error)}. Correct it and run again.") from None


def explain(error: ValidationError) -> str:
    """Every fault that pydantic found, on one line."""
    faults = []
    for fault in error.errors():
        where = ".".join(map(str, fault["loc"]))
        unknown = fault["type"] == "extra_forbidden"
        what = "there is no such setting" if unknown else fault["msg"].removeprefix("Value error, ")
        faults.append(f"{where}: {what}" if where else what)
    return "; ".join(faults)


def merged(base: Any, over: Any) -> Any:
    """Nested plain values, where those in `over` take the place of those in `base`."""
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: merged(base.get(key), value) for key, value in over.items()}
