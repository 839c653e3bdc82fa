"""What `ground` and `search` need of their process, with tiny models of the real kinds."""

import json
import os
import subprocess
import sys

import pytest

from stvgbert.nn.saving import write_config
from stvgbert.systems.few_shot.grounder import save
from stvgbert.systems.few_shot.learned import Learned
from stvgbert.systems.zero_shot.grounder import load
from stvgbert.systems.zero_shot.settings import ZeroShotSettings
from tests.tiny import tiny_owl, tiny_siglip
from tests.zero_shot.stand_ins import RED, film, person

WITHOUT_POSIX = """
import builtins, os, signal, sys, tempfile, types

ABSENT = {
    "os": '''chown fchown fork forkpty getegid geteuid getgid getloadavg getpgid getuid killpg
        mkfifo nice O_NOFOLLOW O_NONBLOCK pathconf posix_fadvise pread pwrite register_at_fork
        sched_getaffinity setsid statvfs sync sysconf uname wait wait4 WNOHANG''',
    "signal": "alarm pause setitimer SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE SIGQUIT SIGUSR1",
    "tempfile": "NamedTemporaryFile",  # Windows cannot open such a file a second time.
}
plain_import = builtins.__import__

def as_on_windows(name, globals=None, *rest, **options):
    # Libraries ask which system they run on, so only our own modules can be shown another.
    if not (globals or {}).get("__name__", "").startswith("stvgbert"):
        return plain_import(name, globals, *rest, **options)
    if name in ("fcntl", "grp", "posix", "pty", "pwd", "resource", "termios", "tty"):
        raise ModuleNotFoundError(name)
    module = plain_import(name, globals, *rest, **options)
    if name in ABSENT:
        kept = {key: vars(module)[key] for key in vars(module).keys() - ABSENT[name].split()}
        return types.SimpleNamespace(**kept)
    return module

builtins.__import__ = as_on_windows
"""
WITHOUT_TORCH = "import sys; sys.modules.update(torch=None, transformers=None)"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs commands in one new process after some `setup`, and gives their records."""
    root = tmp_path_factory.mktemp("start-up")
    for name in ("videos", "new"):
        (root / name).mkdir()
        film(root / name / "a.mp4", 6 + len(name), lambda frame: [(RED, person(20 + 5 * frame))])
    models = {"detector": tiny_owl(root / "owl"), "encoder": tiny_siglip(root / "siglip")}
    write_config(root / "zero", "zero-shot", ZeroShotSettings(**models, min_score=0))
    save(root / "few", load(root / "zero"), Learned(None, {}), {})

    def run(setup, *commands, model="zero"):
        calls = (f"app({[*call, '--model', model]}, standalone_mode=False)" for call in commands)
        code = "\n".join([setup, "from stvgbert.cli.app import app", *calls])
        env = os.environ | {"HF_ASSETS_CACHE": str(root / "assets")}
        output = subprocess.check_output([sys.executable, "-c", code], cwd=root, env=env)
        return [json.loads(line) for line in output.splitlines()]

    return run


@pytest.fixture(scope="module")
def first_answers(run):
    return run(
        WITHOUT_POSIX,
        ["search", "videos", "a ball", "--top=1", "--html=hits.html"],
        ["ground", "new/a.mp4", "a ball", "--render=ball.mp4"],
    )


def test_indexing_search_and_ground_need_nothing_that_only_posix_has(first_answers):
    assert [record["video"] for record in first_answers] == ["a.mp4", "new/a.mp4"]
    assert all(record["boxes"] for record in first_answers)


@pytest.mark.parametrize("model", ["zero", "few"])
def test_a_new_sentence_about_an_indexed_video_needs_no_torch(run, first_answers, model):
    sentence = "the green box rolls away"
    searched, grounded = run(
        WITHOUT_TORCH + WITHOUT_POSIX,
        ["search", "videos", sentence, "--top=1"],
        ["ground", "videos/a.mp4", sentence],
        model=model,
    )
    assert searched["boxes"] and searched["boxes"] == grounded["boxes"]
