import shutil
from pathlib import Path

import pytest

from stvgbert.errors import StvgbertError
from stvgbert.limits import MAX_YAML_DEPTH
from stvgbert.project.params_file import parse_value, read_params
from stvgbert.project.yaml_file import load_yaml

SHIPPED = Path(__file__).parents[2] / "params.yaml"


def chain(length, pattern):
    """A list of anchored values, each of which holds the one before it."""
    links = (f"&a{n} {pattern.replace('@', f'*a{n - 1} ')}" for n in range(1, length))
    return f"[&a0 {{x: y}}, {', '.join(links)}]"


BEYOND = {
    "deep": ("[" * 5000 + "]" * 5000, "50 levels"),
    "deep through aliases": (chain(80, "[@]"), "50 levels"),
    "endless": ("&a {x: *a }", "50 levels"),
    "multiplied": (chain(7, "{a: @, b: @, c: @, d: @, e: @, f: @, g: @}"), "100,000 characters"),
    "merged": (chain(7, "{<<: [@, @, @, @, @, @, @]}"), "100,000 characters"),
    "long text repeated": (f"[&a {'x' * 2000}{', *a ' * 60}]", "100,000 characters"),
}


@pytest.mark.parametrize(("text", "limit"), BEYOND.values(), ids=BEYOND)
def test_yaml_beyond_the_limits_is_refused(tmp_path, text, limit):
    path = Path(shutil.copy(SHIPPED, tmp_path))
    path.write_text(f"{path.read_text()}extra: {text}\n")
    with pytest.raises(StvgbertError, match=rf"params\.yaml .*{limit}"):
        read_params(path)
    with pytest.raises(StvgbertError, match=f"--set .*{limit}"):
        parse_value(text)


def test_a_name_with_endless_sections_is_refused():
    with pytest.raises(StvgbertError, match="no parameter"):
        read_params(SHIPPED, {"a." * 5000 + "b": 1})


def test_ordinary_aliases_and_the_deepest_allowed_value_are_read():
    assert load_yaml("a: &t {x: 1}\nb: {<<: *t, y: 2}", "f")["b"] == {"x": 1, "y": 2}
    deepest = "[" * MAX_YAML_DEPTH + "]" * MAX_YAML_DEPTH
    assert str(load_yaml(deepest, "f")) == deepest
    with pytest.raises(StvgbertError, match="levels"):
        load_yaml(f"[{deepest}]", "f")
