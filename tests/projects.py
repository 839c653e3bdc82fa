"""A real project, with git and DVC, that runs in seconds and downloads nothing."""

import subprocess
import sys

from stvgbert.project.params_file import set_params
from stvgbert.project.scaffold import init
from tests.tiny import tiny_bert, tiny_overrides

PROGRAM = [sys.executable, "-m", "stvgbert"]


def tiny_project(folder, overrides=None):
    """Make and commit `folder`/project, in which no stage has run, and return its path."""
    root = folder / "project"
    init(root)
    tiny = tiny_overrides(tiny_bert(folder / "bert")) | {"retrain.system": "stvgbert"}
    set_params(root / "params.yaml", tiny | (overrides or {}))
    commit(root)
    return root


def commit(root):
    git(root, "add", "--all")
    git(root, "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-m", "-")


def git(root, *arguments):
    done = subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def stvgbert(root, *arguments, code=0):
    """Run the command line in a process of its own, and check how it ends."""
    done = subprocess.run([*PROGRAM, *arguments], cwd=root, capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done
