"""The manual's pages and their examples."""

import re
import shlex
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
PROGRAMS = "stvgbert|dvc|make|python|pip|pytest|git|ffmpeg|prefect|accelerate|curl"
IN_TEXT = re.compile(rf"`((?:{PROGRAMS}) [^`]+)`")


def blocks(page):
    """Each fenced block's language and text."""
    return [(language, dedent(text)) for language, text in BLOCK.findall(page.read_text())]


def examples(page, language):
    return [text for its_language, text in blocks(page) if its_language == language]


def commands(shell_text):
    """The words of each command in a block."""
    lines = shell_text.replace("\\\n", "").replace(" && ", "\n").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def commands_in_blocks(page):
    return commands("".join(examples(page, "sh")))


def commands_in_text(page):
    """Those in sentences and tables, which may hold placeholders and [optional parts]."""
    found = IN_TEXT.findall(BLOCK.sub("", page.read_text()))
    return [re.sub(r"[\[\]]|\.\.\.", "", command).split() for command in found]
