"""The built package, used from outside the checkout."""

import json
import os
import re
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

import httpx
import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from stvgbert.datasets.records import ANNOTATIONS, read_records, write_records
from stvgbert.files import read_json
from stvgbert.project.params_file import set_params
from stvgbert.telemetry import SWITCHES
from stvgbert.video.probe import probe
from tests.factories import make_video
from tests.manual import examples
from tests.projects import commit, git
from tests.tiny import tiny_bert, tiny_overrides
from tests.web.driving import eventually, ok, server

pytestmark = pytest.mark.slow
CHECKOUT = Path(__file__).parents[2]
SOURCE_SUFFIXES = {"", ".py", ".typed", ".yaml", ".toml", ".md", ".html", ".css", ".js", ".txt"}
SHORT_CLIPS = ("g01-c05", "g16-c06")
WATCHER = """
import sys

def note(event, arguments):
    if event == "socket.getaddrinfo" or event == "socket.connect" and type(arguments[1]) is tuple:
        with open(sys.prefix + "/hosts.txt", "a") as file:
            print(arguments[0] if event == "socket.getaddrinfo" else arguments[1][0], file=file)

sys.addaudithook(note)
"""


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def activate(prefix, monkeypatch, folder):
    """From now on `python` and `stvgbert` are that environment's, and start in `folder`."""
    monkeypatch.chdir(folder)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
    where = run("python", "-c", "import stvgbert; print(stvgbert.__file__)")
    assert Path(where.strip()).is_relative_to(prefix)
    assert Path(shutil.which("stvgbert")).is_relative_to(prefix)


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


@pytest.fixture
def from_wheel(dist, tmp_path):
    """A new environment with our package. It borrows the 6 GB of libraries, and only those."""
    prefix, [wheel] = tmp_path / "env", dist.glob("*.whl")
    venv.create(prefix, symlinks=True)
    [packages] = prefix.glob("lib/*/site-packages")
    (packages / "zz-libraries.pth").write_text(sysconfig.get_path("purelib"))
    pip = sys.executable, "-m", "pip", "--python", prefix / "bin/python"
    run(*pip, "install", "--no-deps", "--ignore-installed", wheel)
    return prefix


def test_from_the_wheel_a_new_project_runs_the_tour_and_contacts_nothing(
    from_wheel, tmp_path, monkeypatch
):
    activate(from_wheel, monkeypatch, tmp_path)
    [packages] = from_wheel.glob("lib/*/site-packages")
    (packages / "sitecustomize.py").write_text(WATCHER)
    # As for a user who has set nothing. A proxy would hide where requests go.
    for name in [*SWITCHES, *(name for name in os.environ if name.lower().endswith("_proxy"))]:
        monkeypatch.delenv(name, raising=False)
    root = tmp_path / "my project"
    run("stvgbert", "init", root)
    set_params(root / "params.yaml", tiny_overrides(tiny_bert(tmp_path / "bert")))
    run("python", "-m", "dvc", "repro", cwd=root)
    commit(root)
    assert "tube-matcher" in run("stvgbert", "flow", "train", cwd=root)
    run("stvgbert", "flow", "report", cwd=root)
    assert "tube-matcher" in (root / "reports/index.html").read_text()
    assert git(root, "status", "--porcelain") == ""

    page = CHECKOUT / "docs/commands.md"
    for shell, language in ((("sh", "-ec"), "sh"), (("python", "-c"), "python")):
        [example] = examples(page, language)
        assert run(*shell, example, cwd=root)
    assert (root / "out.mp4").exists()

    set_params(root / "params.yaml", {"systems": ["stvgbert"]})
    assert "w/o TVG branch" in run("stvgbert", "flow", "ablation", cwd=root)
    assert set((tmp_path / "env/hosts.txt").read_text().split()) == {"127.0.0.1"}


def newest_supported_python():
    """A conda requirement for the newest Python that every one of our dependencies allows."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    libraries = [metadata(Requirement(line).name) for line in project["dependencies"]]
    allowed = SpecifierSet(",".join(library.get("Requires-Python", "") for library in libraries))
    newest = max(minor for minor in range(11, 100) if f"3.{minor}" in allowed)
    return f"python<3.{newest + 1}"


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """The last commit, on the newest Python and with the newest libraries."""
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not installed, so the newest Python cannot be fetched")
    prefix, wanted = tmp_path_factory.mktemp("git") / "python", newest_supported_python()
    create = ["micromamba", "create", "--yes", "--prefix", prefix, "--override-channels"]
    done = subprocess.run([*create, "-c", "conda-forge", wanted], capture_output=True, text=True)
    if done.returncode:
        pytest.skip(f"conda-forge gave no {wanted}: {done.stderr[-200:]}")
    installer = (sys.executable, "-m", "uv", "pip", "install", "--python", prefix / "bin/python")
    run(*installer, f"git+{CHECKOUT.as_uri()}", cwd=prefix)
    yield prefix
    shutil.rmtree(prefix)  # With torch's CUDA libraries, it holds 6 GB.


def test_from_a_git_url_the_newest_python_grounds_and_renders(from_git, tmp_path, monkeypatch):
    activate(from_git, monkeypatch, tmp_path)
    video = make_video(tmp_path / "a.mp4", frames=4)
    record = json.loads(run("stvgbert", "ground", video, "a giraffe", "--render", "out.mp4"))
    assert (record["boxes"], record["frame_count"]) == ([], 4)
    assert probe(tmp_path / "out.mp4").frame_count == 4
    run("stvgbert", "init", "project")
    assert (tmp_path / "project/flows/retrain.py").exists()


def served_hits(sentence):
    """Start `serve`, let it index, and ask it. Its page must come with the package."""
    with (
        server(Path(), program=["stvgbert"]) as (_, url),
        httpx.Client(base_url=url, timeout=None, trust_env=False) as client,
    ):

        def is_indexed():
            health = ok(client.get("api/health"))
            assert not health["problems"] and not health["index"]["skipped"], health
            return health["index"]["state"] == "current"

        eventually(is_indexed, "indexing")
        page = client.get("").raise_for_status().text
        scripts_and_styles = re.findall(r'="([^"]+\.(?:js|css))"', page)
        assert scripts_and_styles
        for name in scripts_and_styles:
            client.get(name).raise_for_status()
        return ok(client.get("api/search", params={"sentence": sentence}))


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_an_install_serves_searches_and_learns_from_real_clips(
    shared, source, request, tmp_path, monkeypatch
):
    root, bowling = tmp_path / "project", shared / "real/bowling"
    labels = [one for one in read_records(bowling / ANNOTATIONS) if one.id in SHORT_CLIPS]
    (root / "data/videos").mkdir(parents=True)
    for label in labels:
        shutil.copyfile(bowling / label.video, root / "data" / label.video)
    activate(request.getfixturevalue(source), monkeypatch, root)
    run("stvgbert", "init", ".")

    served = served_hits("a person")
    assert {hit["video"] for hit in served} == {label.video for label in labels}
    printed = map(json.loads, run("stvgbert", "search", "data", "a person").splitlines())
    assert [hit["id"] for hit in printed] == [hit["id"] for hit in served]

    write_records(root / "data" / ANNOTATIONS, labels)
    run("python", "-m", "dvc", "repro")
    for system in ("zero-shot", "few-shot"):
        metrics = read_json(root / f"metrics/{system}.json")
        assert (metrics["n"], metrics["missing"]) == (1, 0)
