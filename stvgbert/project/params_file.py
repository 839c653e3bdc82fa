"""Reading and changing params.yaml."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from stvgbert.errors import StvgbertError
from stvgbert.files import atomic
from stvgbert.project.params import AUTO, Params

Overrides = Mapping[str, Any]
"""Values by dotted name, such as {"stvgbert.train.epochs": 5}."""


def read_params(path: Path, overrides: Overrides | None = None) -> Params:
    values = _overridden(_load(path, YAML(typ="safe")), overrides or {})
    params = Params.parse(values, path.name)
    # A mistyped name whose value is `auto` was dropped before it could be refused.
    for name in _unknown(values, params.model_dump(by_alias=True)):
        raise StvgbertError(f"{path.name}: {name}: there is no such setting. Correct its name.")
    return params


def set_params(path: Path, overrides: Overrides) -> None:
    """Change values in the file, keeping its comments. Bad values leave it as it was."""
    read_params(path, overrides)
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


def _unknown(values: dict[str, Any], known: dict[str, Any]) -> Iterator[str]:
    for key, value in values.items():
        if key not in known:
            yield str(key)
        elif isinstance(value, dict):
            yield from (f"{key}.{name}" for name in _unknown(value, known[key]))
