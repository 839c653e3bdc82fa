"""params.yaml, checked as a whole."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator
from ruamel.yaml import YAML, YAMLError

from stvgbert.datasets.demo.settings import MODEL_SIZE, DemoSettings
from stvgbert.datasets.splits import SplitSettings
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic
from stvgbert.pipeline.retrain_settings import RetrainSettings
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
Overrides = Mapping[str, Any]
"""Values by dotted name, such as {"stvgbert.train.epochs": 5}."""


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

    @classmethod
    def read(cls, path: Path, overrides: Overrides | None = None) -> Self:
        values = _overridden(_load(path, YAML(typ="safe")), overrides or {})
        params = cls.parse(values, path.name)
        # A mistyped name whose value is `auto` was dropped before it could be refused.
        for name in _unknown(values, params.model_dump(by_alias=True)):
            raise StvgbertError(f"{path.name}: {name}: there is no such setting. Correct its name.")
        return params


def set_params(path: Path, overrides: Overrides) -> None:
    """Change values in the file, keeping its comments. Bad values leave it as it was."""
    Params.read(path, overrides)
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 1000, True
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    changed = _overridden(_load(path, yaml), overrides)
    with atomic(path) as scratch:
        yaml.dump(changed, scratch)


def parse_value(text: str) -> Any:
    """A value typed on the command line, read as it would be in the file."""
    try:
        return YAML(typ="safe").load(text)
    except (YAMLError, ValueError, TypeError):
        return text


def _load(path: Path, yaml: YAML) -> dict[str, Any]:
    try:
        values = yaml.load(path)
    except (YAMLError, ValueError, TypeError) as error:
        raise StvgbertError(f"{path.name} is not valid YAML. Correct it: {error}") from None
    if not isinstance(values, dict):
        raise StvgbertError(f"{path.name} holds no parameters. Restore it from git.")
    return values


def _overridden(values: dict[str, Any], overrides: Overrides) -> dict[str, Any]:
    for name, value in overrides.items():
        *sections, key = name.split(".")
        node = values
        for section in sections:
            if node.get(section, AUTO) == AUTO:
                node[section] = {}
            node = node[section]
            if not isinstance(node, dict):
                raise StvgbertError(f"There is no parameter {name}: {section} is a single value.")
        node[key] = value
    return values


def _without_auto(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_auto(inner) for key, inner in value.items() if inner != AUTO}


def _unknown(values: dict[str, Any], known: dict[str, Any]) -> Iterator[str]:
    for key, value in values.items():
        if key not in known:
            yield str(key)
        elif isinstance(value, dict):
            yield from (f"{key}.{name}" for name in _unknown(value, known[key]))


def _merged(base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: _merged(base.get(key), value) for key, value in over.items()}
