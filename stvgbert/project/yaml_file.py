"""Reading and writing YAML, within limits that keep a small file from taking gigabytes."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events

from stvgbert.errors import StvgbertError
from stvgbert.files import atomic
from stvgbert.limits import MAX_YAML_DEPTH, MAX_YAML_REPEATS


class InvalidYaml(StvgbertError):
    """The text is not YAML at all, as opposed to YAML that is beyond the limits."""


def load_yaml(content: str | bytes, source: object, *, editable: bool = False) -> Any:
    """`source` names the text in errors. Editable values keep their comments for `write_yaml`."""
    try:
        _check_limits(content, source)
        return (_editor() if editable else YAML(typ="safe")).load(content)
    except (YAMLError, ValueError, TypeError) as error:
        raise InvalidYaml(f"{source} is not valid YAML. Correct it: {error}") from None


def write_yaml(path: Path, values: Any) -> None:
    with atomic(path) as scratch:
        _editor().dump(values, scratch)


def _editor() -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 1000, True
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml


def _check_limits(content: str | bytes, source: object) -> None:
    """Measure the values that aliases would expand to, from the parser's events alone."""
    anchors: dict[str, tuple[int, int]] = {}  # The size and the depth of each anchored value.
    unclosed: list[tuple[str, int, int]] = [("", 0, 0)]  # Anchor, size and depth so far.
    repeated = 0
    for event in YAML(typ="safe", pure=True).parse(content):
        match event:
            case events.CollectionStartEvent():
                # An alias inside its own anchor would be a value without end.
                anchors[event.anchor] = (0, MAX_YAML_DEPTH + 1)
                unclosed.append((event.anchor, 1, 1))
                size, depth = 0, 0
            case events.CollectionEndEvent():
                anchor, size, depth = unclosed.pop()
                anchors[anchor] = size, depth
            case events.ScalarEvent():
                size, depth = anchors[event.anchor] = 1 + len(event.value), 0
            case events.AliasEvent():
                size, depth = anchors.get(event.anchor, (0, 0))
                repeated += size
            case _:
                continue
        anchor, outer_size, outer_depth = unclosed[-1]
        unclosed[-1] = anchor, outer_size + size, max(outer_depth, depth + 1)
        if len(unclosed) - 1 + depth > MAX_YAML_DEPTH:
            raise StvgbertError(
                f"{source} is nested over {MAX_YAML_DEPTH} levels deep. Flatten it."
            )
        if repeated > MAX_YAML_REPEATS:
            raise StvgbertError(
                f"{source} repeats over {MAX_YAML_REPEATS:,} characters through aliases (*name). "
                "Use fewer of them."
            )
