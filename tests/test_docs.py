"""The manual against the program. tests/pipeline/test_install.py runs its tour."""

import re
import shlex
from pathlib import Path

import pytest
import typer
from ruamel.yaml import YAML

from stvgbert.cli.app import app
from stvgbert.project.params import Params
from stvgbert.project.params_file import parse_value, read_params
from tests.manual import PAGES, ROOT, examples

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def flattened(values, prefix=""):
    for key, value in values.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


@each_page
def test_commands_and_parameters_in_examples_are_accepted(page):
    lines = "".join(examples(page, "sh")).replace("\\\n", "").splitlines()
    for line in (line for line in lines if line.startswith("stvgbert ")):
        words = shlex.split(re.split(r" [>|] ", line)[0], comments=True)[1:]
        command = typer.main.get_command(app)
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        given = command.make_context("stvgbert", words).params
        pairs = (assignment.split("=", 1) for assignment in given.get("assignments") or [])
        assert read_params(ROOT / "params.yaml", {key: parse_value(v) for key, v in pairs})
    for block in examples(page, "yaml"):
        assert read_params(ROOT / "params.yaml", dict(flattened(YAML(typ="safe").load(block))))


def test_every_parameter_is_described():
    pages = [Path("parameters.md"), *Path(ROOT, "docs/systems").glob("*.md")]
    text = "".join((ROOT / "docs" / page).read_text() for page in pages)
    names = [name for name, _ in flattened(Params().model_dump(by_alias=True))]
    assert [n for n in names if not re.search(rf"[`.]{n.rpartition('.')[2]}`", text)] == []
