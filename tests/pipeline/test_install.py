"""The built package, used from outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import venv
import zipfile
from importlib.metadata import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from stvgbert.project.params_file import set_params
from stvgbert.telemetry import SWITCHES
from stvgbert.video.probe import probe
from tests.factories import make_video
from tests.manual import examples
from tests.projects import commit, git
from tests.tiny import tiny_bert, tiny_overrides

pytestmark = pytest.mark.slow
CHECKOUT = Path(__file__).parents[2]
SOURCE_SUFFIXES = {"", ".py", ".typed", ".yaml", ".toml", ".md", ".html", ".css", ".js", ".txt"}
WATCHER = """
import sys

def note(event, arguments):
    if event == "socket.getaddrinfo" or event == "socket.connect" and type(arguments[1]) is tuple:
        with open(sys.prefix + "/hosts.txt", "a") as file:
            print(arguments[0] if event == "socket.getaddrinfo" else arguments[1][0], file=file)

sys.addaudithook(note)
"""


def run(*command, cwd=None, env=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(requirement, folder):
    """A new environment with our package. It borrows the 6 GB of libraries, and only those."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "zz-libraries.pth").write_text(sysconfig.get_path("purelib"))
    python = folder / "bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "-I", requirement)
    environment = os.environ | {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    where = run(python, "-c", "import stvgbert; print(stvgbert.__file__)", cwd=folder)
    assert Path(where.strip()).is_relative_to(packages)
    return environment


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The sdist, and the wheel built from it."""
    out = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", out, CHECKOUT)
    return out


def test_neither_archive_holds_data_or_weights(dist):
    [wheel], [sdist] = dist.glob("*.whl"), dist.glob("*.tar.gz")
    with zipfile.ZipFile(wheel) as zipped, tarfile.open(sdist) as tarred:
        in_wheel, in_sdist = zipped.namelist(), tarred.getnames()
    assert {name.split("/")[0].split("-")[0] for name in in_wheel} == {"stvgbert"}
    others = [name for name in in_wheel + in_sdist if Path(name).suffix not in SOURCE_SUFFIXES]
    assert [Path(name).name for name in others] == ["weights.json"] * 2  # Zero-shot's few numbers.
    page = (CHECKOUT / "stvgbert/web/page").iterdir()
    assert {file.relative_to(CHECKOUT).as_posix() for file in page} <= set(in_wheel)
    assert not [name for name in in_sdist if "/cache/" in name or "/artifacts/" in name]


def test_from_the_wheel_a_new_project_runs_the_tour_and_contacts_nothing(dist, tmp_path):
    environment = install(next(dist.glob("*.whl")), tmp_path / "env")
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "sitecustomize.py").write_text(WATCHER)
    # As for a user who has set nothing. A proxy would hide where requests go.
    for name in [*SWITCHES, *(name for name in environment if name.lower().endswith("_proxy"))]:
        environment.pop(name, None)
    root = tmp_path / "my project"
    run("stvgbert", "init", root, cwd=tmp_path, env=environment)
    set_params(root / "params.yaml", tiny_overrides(tiny_bert(tmp_path / "bert")))
    run("python", "-m", "dvc", "repro", cwd=root, env=environment)
    commit(root)
    assert "tube-matcher" in run("stvgbert", "flow", "train", cwd=root, env=environment)
    run("stvgbert", "flow", "report", cwd=root, env=environment)
    assert "tube-matcher" in (root / "reports/index.html").read_text()
    assert git(root, "status", "--porcelain") == ""

    page = CHECKOUT / "docs/commands.md"
    for shell, language in ((("sh", "-ec"), "sh"), (("python", "-c"), "python")):
        [example] = examples(page, language)
        assert run(*shell, example, cwd=root, env=environment)
    assert (root / "out.mp4").exists()
    assert set((tmp_path / "env/hosts.txt").read_text().split()) == {"127.0.0.1"}


def newest_supported_python():
    """A conda requirement for the newest Python that every one of our dependencies allows."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    libraries = [metadata(Requirement(line).name) for line in project["dependencies"]]
    allowed = SpecifierSet(",".join(library.get("Requires-Python", "") for library in libraries))
    newest = max(minor for minor in range(11, 100) if f"3.{minor}" in allowed)
    return f"python<3.{newest + 1}"


@pytest.fixture
def newest_python(tmp_path):
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not installed, so the newest Python cannot be fetched")
    prefix, wanted = tmp_path / "python", newest_supported_python()
    create = ["micromamba", "create", "--yes", "--prefix", prefix, "--override-channels"]
    done = subprocess.run([*create, "-c", "conda-forge", wanted], capture_output=True, text=True)
    if done.returncode:
        pytest.skip(f"conda-forge gave no {wanted}: {done.stderr[-200:]}")
    yield prefix / "bin/python"
    shutil.rmtree(prefix)  # With torch's CUDA libraries, it holds 6 GB.


def test_from_a_git_url_the_newest_python_and_libraries_ground_and_render(newest_python, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    installer = (sys.executable, "-m", "uv", "pip", "install", "--python", newest_python)
    run(*installer, f"git+{CHECKOUT.as_uri()}", cwd=tmp_path, env=environment)
    program, video = newest_python.with_name("stvgbert"), make_video(tmp_path / "a.mp4", frames=4)
    call = ("ground", video, "a giraffe", "--render", "out.mp4")
    record = json.loads(run(program, *call, cwd=tmp_path, env=environment))
    assert (record["boxes"], record["frame_count"]) == ([], 4)
    assert probe(tmp_path / "out.mp4").frame_count == 4
    run(program, "init", "project", cwd=tmp_path, env=environment)
    assert (tmp_path / "project/flows/retrain.py").exists()
