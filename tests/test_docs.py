"""The manual against the program. tests/docs/ runs its examples."""

import re
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import pytest
import typer
from ruamel.yaml import YAML

from stvgbert.cli.app import app
from stvgbert.project.params import Params
from stvgbert.project.params_file import parse_value, read_params
from tests.manual import PAGES, ROOT, commands_in_blocks, commands_in_text, examples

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


def ours(commands):
    """For each call of stvgbert, the subcommand and its arguments."""
    for program, *rest in commands:
        if program == "stvgbert":
            words = list(takewhile(lambda word: word not in (">", ">>", "|"), rest))
            command = typer.main.get_command(app)
            while words and hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            yield command, words


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


@each_page
def test_commands_and_parameters_in_examples_are_accepted(page):
    for command, words in ours(commands_in_blocks(page)):
        given = command.make_context("stvgbert", words).params
        pairs = (assignment.split("=", 1) for assignment in given.get("assignments") or [])
        assert read_params(ROOT / "params.yaml", {key: parse_value(v) for key, v in pairs})
    for command, words in ours(commands_in_text(page)):
        known = {"--help", *(name for option in command.params for name in option.opts)}
        assert {word for word in words if word.startswith("--")} <= known
    for block in examples(page, "yaml"):
        assert read_params(ROOT / "params.yaml", dict(flattened(YAML(typ="safe").load(block))))


def test_every_parameter_is_described():
    pages = [Path("parameters.md"), *Path(ROOT, "docs/systems").glob("*.md")]
    text = "".join((ROOT / "docs" / page).read_text() for page in pages)
    names = [name for name, _ in flattened(Params().model_dump(by_alias=True))]
    assert [n for n in names if not re.search(rf"[`.]{n.rpartition('.')[2]}`", text)] == []


def test_the_script_in_the_checkout_is_the_program(cli):
    call = ["parse", "a man in a red shirt"]
    printed = subprocess.check_output([sys.executable, ROOT / "cli.py", *call], text=True)
    assert printed == cli(*call).out
