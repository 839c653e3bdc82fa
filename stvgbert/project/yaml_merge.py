"""Copying a key from one YAML text into another, which otherwise stays the same byte for byte."""

from collections.abc import Iterator
from typing import Any

from stvgbert.project.yaml_file import load_yaml

Keys = tuple[str, ...]
"""The way to a value, such as ("stages", "frames")."""


def missing_keys(values: Any, template: Any) -> Iterator[Keys]:
    """Each key of `template` that `values` lacks, without the keys below it."""
    if isinstance(values, dict) and isinstance(template, dict):
        for key, inner in template.items():
            if key in values:
                yield from ((key, *keys) for keys in missing_keys(values[key], inner))
            else:
                yield (key,)


def with_key(text: str, template: str, keys: Keys) -> str | None:
    """`text` with the template's lines for `keys`. None if its section is written as `{...}`."""
    section = _section(text, keys[:-1])
    if section.fa.flow_style() or not section.lc.data:
        return None
    source, lines = template.split("\n"), text.split("\n")
    start, indent = _section(template, keys[:-1]).lc.key(keys[-1])
    end = _end_of_value(source, start, indent)
    # The comments above the key, and a blank line that sets it apart, come with it.
    while start and source[start - 1].lstrip()[:1] == "#":
        start -= 1
    start -= bool(start and not source[start - 1])

    last_key, own_indent, *_ = max(section.lc.data.values())
    position = _end_of_value(lines, last_key, own_indent)
    ending = "\r" if "\r\n" in text else ""
    added = [(line and " " * own_indent + line[indent:]) + ending for line in source[start:end]]
    return "\n".join([*lines[:position], *added, *(lines[position:] or [""])])


def _section(text: str, keys: Keys) -> Any:
    section = load_yaml(text, "The file", editable=True)
    for key in keys:
        section = section[key]
    return section


def _end_of_value(lines: list[str], key_line: int, indent: int) -> int:
    """The number of the line after a key's value. Comments that follow the value are left out."""
    end = key_line + 1
    for number, line in enumerate(lines[end:], end):
        if (content := line.strip()) and not content.startswith("#"):
            depth = len(line) - len(line.lstrip())
            # The items of a list may stand as far left as their key.
            if depth < indent or (depth == indent and not content.startswith("- ")):
                break
            end = number + 1
    return end
