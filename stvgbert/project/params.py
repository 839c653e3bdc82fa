"""params.yaml, checked as a whole."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from stvgbert.datasets.demo.settings import MODEL_SIZE, DemoSettings
from stvgbert.datasets.splits import SplitSettings
from stvgbert.project.retrain_settings import RetrainSettings
from stvgbert.proposals.settings import ProposalSettings
from stvgbert.settings import Settings
from stvgbert.systems.one_stage.settings import StvgbertSettings
from stvgbert.systems.tube_matcher.settings import MatcherSettings
from stvgbert.systems.zero_shot.settings import ZeroShotSettings
from stvgbert.video.settings import FrameSettings

AUTO = "auto"
"""Stands for the default: the preset's value, or what suits the dataset."""
DEMO_ROOT = "demo"

System = Literal["stvgbert", "tube-matcher", "zero-shot"]


class DataSettings(Settings):
    root: str = DEMO_ROOT
    format: Literal["tubes", "vidstg", "hcstvg"] = "tubes"
    max_set_aside: float = Field(default=0.02, ge=0, le=1)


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


class Params(Settings):
    data: DataSettings = DataSettings()
    systems: list[System] = Field(default=["stvgbert", "tube-matcher"], min_length=1)
    demo: DemoSettings = DemoSettings()
    split: SplitSettings = SplitSettings()
    frames: FrameSettings = FrameSettings()
    stvgbert: StvgbertSettings = StvgbertSettings()
    proposals: ProposalSettings = ProposalSettings()
    tube_matcher: MatcherSettings = Field(default=MatcherSettings(), alias="tube-matcher")
    zero_shot: ZeroShotSettings = Field(default=ZeroShotSettings(), alias="zero-shot")
    evaluate: EvaluateSettings = EvaluateSettings()
    retrain: RetrainSettings = RetrainSettings()
    ablation: AblationSettings = AblationSettings()
    compute: ComputeSettings = ComputeSettings()

    @model_validator(mode="before")
    @classmethod
    def _resolve_auto(cls, values: Any) -> Any:
        values = _without_auto(values)
        match values:
            case {"data": {"root": str(root)}} if Path(root) == Path(DEMO_ROOT):
                suited = {"frames": {"size": MODEL_SIZE}, "proposals": ProposalSettings.for_demo()}
                return _merged(suited, values)
        return values


def _without_auto(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_auto(inner) for key, inner in value.items() if inner != AUTO}


def _merged(base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: _merged(base.get(key), value) for key, value in over.items()}
