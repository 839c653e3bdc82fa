"""params.yaml, checked as a whole."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, create_model, model_validator

from stvgbert.datasets.demo.settings import MODEL_SIZE, DemoSettings
from stvgbert.datasets.splits import SplitSettings
from stvgbert.project.retrain_settings import RetrainSettings
from stvgbert.proposals.settings import ProposalSettings
from stvgbert.settings import Settings, merged
from stvgbert.systems.table import SYSTEMS
from stvgbert.video.settings import FrameSettings

AUTO = "auto"
"""Stands for the default: the preset's value, or what suits the dataset."""
DEMO_ROOT = "demo"
OWN_DETECTOR = {"tube-matcher": {"tubes": "detector"}}

EXECUTION_SETTINGS = {"activation_checkpointing", "micro_batch", "workers"}
"""Training settings that trade speed for memory, and leave the model the same."""

SystemName: Any = Literal[tuple(SYSTEMS)]


class DataSettings(Settings):
    root: str = DEMO_ROOT
    format: Literal["tubes", "vidstg", "hcstvg"] = "tubes"
    max_set_aside: float = Field(default=0.02, ge=0, le=1)


class TeacherSettings(Settings):
    model: str | None = None
    """`zero-shot`, `few-shot`, `in-service`, or a saved model's folder or hub id."""


class EvaluateSettings(Settings):
    protocol: Literal["official", "tubedetr", "stcat"] = "official"


class AblationSettings(Settings):
    seeds: list[NonNegativeInt] = Field(default=[0], min_length=1)
    """Each is added to a system's `train.seed`. A list, since DVC makes stages from it."""

    @model_validator(mode="after")
    def _seeds_differ(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds may not repeat")
        return self


class ComputeSettings(Settings):
    processes: PositiveInt | None = None
    """For training. None means one per GPU."""
    dask: str | None = None
    """Where the features flow runs: None for here, `local`, or a Dask scheduler's address."""


# One section per row of the table. In Python, `tube-matcher` is `params.tube_matcher`.
_sections: dict[str, Any] = {
    name.replace("-", "_"): (system.settings, Field(default_factory=system.settings, alias=name))
    for name, system in SYSTEMS.items()
}
SystemSections: Any = create_model("SystemSections", __base__=Settings, **_sections)


class Params(SystemSections):
    data: DataSettings = DataSettings()
    systems: list[SystemName] = Field(default=["stvgbert", "tube-matcher"], min_length=1)
    demo: DemoSettings = DemoSettings()
    split: SplitSettings = SplitSettings()
    frames: FrameSettings = FrameSettings()
    proposals: ProposalSettings = ProposalSettings()
    teacher: TeacherSettings = TeacherSettings()
    evaluate: EvaluateSettings = EvaluateSettings()
    retrain: RetrainSettings = RetrainSettings()
    ablation: AblationSettings = AblationSettings()
    compute: ComputeSettings = ComputeSettings()

    @model_validator(mode="before")
    @classmethod
    def _resolve_auto(cls, values: Any) -> Any:
        values = _without_auto(values)
        match values:
            case {"proposals": dict(stated)} if _sets_up_a_detector(stated):
                values = merged(OWN_DETECTOR, values)
        match values:
            case {"data": {"root": str(root)}} if Path(root) == Path(DEMO_ROOT):
                suited = OWN_DETECTOR | {
                    "frames": {"size": MODEL_SIZE},
                    "proposals": ProposalSettings.for_demo(),
                    "retrain": {"system": "stvgbert"},  # It needs no download, and no index.
                }
                return merged(suited, values)
        return values

    def of(self, system: str) -> Any:
        """The system's own section."""
        return getattr(self, system.replace("-", "_"))

    def shaping(self, system: str) -> dict[str, Any]:
        """The sections that shape the system's model, as plain values."""
        own = self.of(system).model_dump(mode="json", exclude={"train": EXECUTION_SETTINGS})
        include = {name.replace("-", "_") for name in SYSTEMS[system].sections}
        sections = self.model_dump(mode="json", by_alias=True, include=include)
        if own.get("tubes") == "index":
            sections["index"] = self.zero_shot.index_settings().model_dump(mode="json")
        return sections | {system: own}


def _sets_up_a_detector(stated: dict[str, Any]) -> bool:
    """Whoever names the matcher's detector, or changes how it is run, wants it used."""
    usual = ProposalSettings().model_dump(mode="json", exclude={"detector"})
    return bool(merged(usual, stated) != usual)


def _without_auto(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_auto(inner) for key, inner in value.items() if inner != AUTO}
