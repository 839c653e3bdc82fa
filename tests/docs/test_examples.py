"""Every example in the manual is run, here or by the test that elsewhere.py names."""

import re
import runpy
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from stvgbert.files import remove
from tests.docs.elsewhere import RUN_BY, entry_for, is_run_as_written
from tests.docs.workspace import make_workspace
from tests.manual import PAGES, ROOT, blocks, commands, commands_in_blocks, commands_in_text
from tests.registry.footage import use_stand_ins

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
NOT_PROGRAMS = {"", "text", "json", "yaml", "xml", "csv"}
WRITES = ("--out", "--html", "--render")


def outputs(words):
    return [Path(value) for option, value in pairwise(words) if option in WRITES]


def subcommand(words):
    return tuple(words[: 3 if words[1:2] == ["models"] else 2])


@each_page
def test_some_test_runs_each_command(page):
    assert {language for language, _ in blocks(page)} <= NOT_PROGRAMS | {"sh", "python"}
    written = (words for other in PAGES for words in commands_in_blocks(other))
    run_here = {subcommand(words) for words in written if is_run_as_written(words)}
    left = [words for words in commands_in_blocks(page) if not is_run_as_written(words)]
    left += [words for words in commands_in_text(page) if subcommand(words) not in run_here]
    unaccounted = [" ".join(words) for words in left if not entry_for(words)]
    assert not unaccounted, "Say in tests/docs/elsewhere.py which test runs these."


@pytest.mark.parametrize("address", sorted(set(RUN_BY.values())))
def test_the_named_tests_exist(address):
    file, name = address.split("::")
    assert f"\ndef {name}" in (ROOT / "tests" / file).read_text()


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        use_stand_ins(patch.setattr)
        yield make_workspace(tmp_path_factory.mktemp("manual"))


@pytest.fixture
def run(cli, monkeypatch):
    def run_ours(words):
        redirection = next((word for word in words if word in (">", ">>")), None)
        # The stand-in models know few words, and later commands need some hits.
        lenient = ["--min-score", 0] if words[1] == "search" else []
        done = cli(*words[1 : -2 if redirection else None], *lenient)
        assert done.code == 0, f"{' '.join(words)}\n{done.err}"
        if redirection:
            with Path(words[-1]).open("w" if redirection == ">" else "a") as file:
                file.write(done.out)
        assert all(path.exists() for path in outputs(words))

    def run(words):
        match words:
            case ["stvgbert", *_]:
                run_ours(words)
            case ["cd", folder]:
                monkeypatch.chdir(folder)
            case _:
                subprocess.run(words, check=True)

    return run


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p)], ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, workspace, run, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(workspace, tmp_path / "project"))
    for words in commands_in_blocks(page):  # One page makes what another takes as given.
        for path in outputs(words):
            remove(path)
    for language, text in blocks(page):
        if language == "sh":
            for words in filter(is_run_as_written, commands(text)):
                run(words)
        elif language == "python":
            assert "://" not in text, "Run this in its server's test."
            exec(text, {})


@pytest.mark.slow
@each_page
def test_the_benchmarks_take_the_options_that_are_shown(page, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "200")
    for words in commands_in_blocks(page) + commands_in_text(page):
        if re.match(r"python -m benchmarks\.[a-z]", " ".join(words)):
            monkeypatch.setattr(sys, "argv", [words[2], "--help"])
            with pytest.raises(SystemExit, match="0"):
                runpy.run_module(words[2], run_name="__main__")
            shown = capsys.readouterr().out
            assert all(word in shown for word in words if word.startswith("--")), words
