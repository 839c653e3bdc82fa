"""Reading and changing params.yaml."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from stvgbert.errors import StvgbertError
from stvgbert.limits import MAX_YAML_DEPTH
from stvgbert.project.params import AUTO, Params
from stvgbert.project.yaml_file import InvalidYaml, load_yaml, write_yaml

Overrides = Mapping[str, Any]
"""Values by dotted name, such as {"stvgbert.train.epochs": 5}."""


def read_params(path: Path, overrides: Overrides | None = None) -> Params:
    values = _overridden(_load(path), overrides or {})
    params = Params.parse(values, path.name)
    # A mistyped name whose value is `auto` was dropped before it could be refused.
    for name in _unknown(values, params.model_dump(by_alias=True)):
        raise StvgbertError(f"{path.name}: {name}: there is no such setting. Correct its name.")
    return params


def set_params(path: Path, overrides: Overrides) -> None:
    """Change values in the file, keeping its comments. Bad values leave it as it was."""
    read_params(path, overrides)
    write_yaml(path, _overridden(_load(path, editable=True), overrides))


def parse_value(text: str) -> Any:
    """A value typed on the command line, read as it would be in the file."""
    try:
        return load_yaml(text, "A value given to --set")
    except InvalidYaml:
        return text


def _load(path: Path, editable: bool = False) -> dict[str, Any]:
    values = load_yaml(path.read_bytes(), path.name, editable=editable)
    if not isinstance(values, dict):
        raise StvgbertError(f"{path.name} holds no parameters. Restore it from git.")
    return values


def _overridden(values: dict[str, Any], overrides: Overrides) -> dict[str, Any]:
    for name, value in overrides.items():
        *sections, key = name.split(".")
        if len(sections) >= MAX_YAML_DEPTH:
            raise StvgbertError(f"There is no parameter {name[:40]}... Correct its name.")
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
