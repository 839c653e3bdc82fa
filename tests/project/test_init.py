"""`init`, in folders that already hold the user's things."""

import re
import shutil

import pytest

from stvgbert.datasets.demo.generate import generate
from stvgbert.datasets.demo.settings import DemoSettings
from stvgbert.project import scaffold
from stvgbert.project.dvc_command import DvcError, dvc
from stvgbert.project.project import GRAPH_FILES, Project
from stvgbert.project.yaml_file import load_yaml
from stvgbert.stages import demo
from tests.factories import make_dataset, make_record, make_video


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    scaffold.init(root := tmp_path_factory.mktemp("init"))
    return root


@pytest.fixture
def root(pristine, tmp_path, monkeypatch):
    monkeypatch.chdir(root := shutil.copytree(pristine, tmp_path / "project"))
    return root


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def save(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def edit(path, pattern, replacement=""):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1, flags=re.MULTILINE)
    assert count
    path.write_text(text)


def read(path):
    return load_yaml(path.read_bytes(), path)


@pytest.mark.parametrize(
    "name",
    [
        "demo/film.mp4",
        "artifacts/frames/0.jpg",
        "artifacts/predictions/stvgbert/a.jsonl",
        "metrics/stvgbert.json",
        "splits.json",
        "reports/index.html",
        "params.yaml",
        "flows/train.py",
    ],
)
def test_a_folder_whose_files_would_be_lost_is_refused(cli, tmp_path, name):
    mine = save(tmp_path / name)
    outcome = cli("init", tmp_path)
    assert outcome.code == 1 and name.split("/")[0] in outcome.err
    assert contents(tmp_path) == {mine: b"mine"}


@pytest.mark.parametrize("name", ["videos/film.mp4", "annotations.jsonl"])
def test_run_spares_a_demo_folder_made_later(cli, root, monkeypatch, name):
    monkeypatch.setattr("stvgbert.pipeline.dvc.repro.dvc", lambda *_: None)
    generate(root / "demo", DemoSettings(videos=3))
    assert cli("run").code == 0
    mine = save(root / "demo" / name)
    assert str(mine) in cli("run").err
    assert cli("run", "--set", "data.root=data").code == 0
    assert str(mine) in cli("run", "demo").err


def test_the_demo_stage_clears_only_its_own_files(root):
    generate(root / "demo", DemoSettings(videos=4))
    demo.run(Project.open(root, {"demo.videos": 3}))
    assert len(list((root / "demo" / "videos").iterdir())) == 3
    mine = save(root / "demo" / "videos" / "film.mp4")
    with pytest.raises(DvcError) as failure:
        dvc(root, ["repro", "stages/dvc.yaml:demo"])
    assert "did not make" in failure.value.output and mine.read_bytes() == b"mine"


def test_a_project_is_set_up_for_the_videos_in_data(cli, tmp_path):
    make_video(tmp_path / "data/hall/a.MOV")
    save(tmp_path / ".gitignore", "/notes")
    outcome = cli("init", tmp_path)
    assert outcome.code == 0 and Project.open(tmp_path).data == tmp_path / "data"
    params = Project.open(tmp_path).params
    assert (params.systems, params.retrain.system) == (["zero-shot", "few-shot"], "few-shot")
    assert {"/notes", "/artifacts/"} <= set((tmp_path / ".gitignore").read_text().split())
    assert "cache" not in read(tmp_path / "data.dvc")["outs"][0]

    assert "stvgbert serve" in outcome.err


def test_without_videos_a_project_runs_the_demo_and_cites_no_docs(pristine):
    assert Project.open(pristine).data == pristine / "demo"
    own = (path for path in contents(pristine) if not {".git", ".dvc"} & set(path.parts))
    assert not [path for path in own if re.search(r"docs/|\.md\b", path.read_text())]


def test_links_in_data_stay_links(cli, tmp_path):
    footage = make_dataset(tmp_path / "footage", [make_record()]) / "videos/a.mp4"
    data = tmp_path / "project/data"
    data.mkdir(parents=True)
    (data / "soft.mp4").symlink_to(footage)
    (data / "hard.mp4").hardlink_to(footage)
    assert cli("init", data.parent).code == 0
    save(data / "annotations.jsonl")
    dvc(data.parent, ["repro", "data.dvc"])
    assert (data / "soft.mp4").is_symlink() and (data / "hard.mp4").samefile(footage)
    assert read(data.parent / "data.dvc")["outs"][0]["nfiles"] == 3


def test_data_may_itself_be_a_link(cli, tmp_path):
    make_dataset(tmp_path / "footage", [make_record()])
    (tmp_path / "data").symlink_to("footage")
    assert cli("init", tmp_path).code == 0 and (tmp_path / "data").is_symlink()
    assert Project.open(tmp_path).data == tmp_path / "data"


def test_a_broken_link_is_named_and_init_can_be_repeated(cli, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a.mp4").symlink_to("../a.mp4")
    outcome = cli("init", tmp_path)
    assert outcome.code == 1 and "a.mp4" in outcome.err
    make_video(tmp_path / "a.mp4")
    assert cli("init", tmp_path).code == 0 and (tmp_path / "data/a.mp4").is_symlink()
    assert read(tmp_path / "data.dvc")["outs"][0]["nfiles"] == 1


def test_links_added_later_stay_links_under_run(cli, root, tmp_path):
    (root / "data/a.mp4").symlink_to(make_video(tmp_path / "a.mp4"))
    save(root / "dvc.yaml", "stages:\n  look:\n    cmd: ls data\n    deps: [data]\n")
    assert cli("run").code == 0
    assert (root / "data/a.mp4").is_symlink() and read(root / "data.dvc")["outs"][0]["nfiles"] == 1


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_older_project_gains_what_it_lacks_and_keeps_every_edit(cli, root, pristine, newline):
    params, stages = root / "params.yaml", root / "stages/dvc.yaml"
    edit(params, r"^zero-shot:.*\n(  .*\n)+")
    edit(params, r"^  nms_iou:.*\n")
    edit(params, r"^  videos: 600", "  videos:   70  # Enough for me.")
    edit(stages, r"^  features:\n(    .*\n)+")
    edit(stages, r"^    cmd: (.*) frames$", r"    # My way.\n    cmd: nice \1 frames")
    edit(root / "flows/train.py", r"\Z", "# Mine.\n")
    # As another editor may save them: with other indents and line ends, and no last newline.
    for path in (params, stages):
        wider = re.sub(r"^ +", r"\g<0>\g<0>", path.read_text(), flags=re.MULTILINE)
        path.write_text(wider.rstrip(), newline=newline)
    (root / "flows/report.py").unlink()
    shutil.rmtree(root / "ablations")
    before, settings = contents(root), Project.open().params

    outcome = cli("init", ".")
    assert outcome.code == 0 and "stages.features in stages/dvc.yaml" in outcome.err
    after = contents(root)
    for path, content in before.items():
        later_lines = iter(after[path].splitlines())
        assert all(line in later_lines for line in content.splitlines()), path
    assert {path for path in before if before[path] != after[path]} == {params, stages}
    assert Project.open().params == settings
    assert read(params) == read(pristine / "params.yaml") | {"demo": {"videos": 70, "seed": 0}}
    expected = {file: read(pristine / file) for file in GRAPH_FILES}
    expected["stages/dvc.yaml"]["stages"]["frames"]["cmd"] = "nice python -m stvgbert stage frames"
    assert {file: read(root / file) for file in GRAPH_FILES} == expected
    assert (root / "flows/report.py").exists()
    assert "lacks nothing" in cli("init", ".").err and contents(root) == after


def test_no_addition_changes_a_setting_or_repeats_a_stage(cli, root):
    edit(root / "params.yaml", r"^frames:\n(  .*\n)+", "frames: {fps: 3}\n")
    edit(root / "params.yaml", r"^split:.*\n(  .*\n)+", "split: *shared\n")
    edit(root / "params.yaml", r"^demo:\n(  .*\n)+", "demo: &shared\n  seed: 4\n")
    edit(root / "stages/dvc.yaml", r"^  demo:\n(    .*\n)+")
    edit(root / "dvc.yaml", r"^stages:\n", "stages:\n  demo:\n    cmd: moved here\n")
    before = contents(root)
    assert cli("init", ".").code == 0 and contents(root) == before


def test_a_teacher_is_not_ignored_by_an_older_projects_stages(cli, root, monkeypatch):
    monkeypatch.setattr("stvgbert.pipeline.dvc.repro.dvc", lambda *_: None)
    assert cli("run", "--set", "teacher.model=few-shot").code == 0
    edit(root / "stages/dvc.yaml", r"^ +- artifacts/taught\n(?= +- stvgbert)")
    assert "add `- artifacts/taught`" in cli("run").err
    assert cli("run", "--set", "teacher.model=null").code == 0


def test_a_stage_is_not_added_over_the_users_folder(cli, root):
    edit(root / "stages/dvc.yaml", r"^  features:\n(    .*\n)+")
    save(root / "artifacts/features/mine.txt")
    before = contents(root)
    assert "artifacts/features" in cli("init", ".").err and contents(root) == before
