"""No command costs the user a file."""

import errno
import os
import resource
import shutil

import pytest

from stvgbert.datasets.records import ANNOTATIONS, read_records, write_records
from stvgbert.files import atomic
from stvgbert.systems.grounder import Grounder
from stvgbert.tube import Tube
from tests.factories import make_dataset, make_record

COMMANDS = {
    "predict": (["predict", "clips", "--split", "test", "--out", "out/a.jsonl"], "out/a.jsonl"),
    "ground": (["ground", "clips/a.mp4", "A man.", "--render", "out/a.mp4"], "out/a.mp4"),
    "render": (["render", "clips", "--id", "a", "--out", "out"], "out/a.mp4"),
    "convert": (
        ["convert", "answers.jsonl", "--from", "tubes", "--to", "cvat", "--out", "out/a.xml"],
        "out/a.xml",
    ),
}
each_command = pytest.mark.parametrize(("command", "name"), COMMANDS.values(), ids=COMMANDS)


class Fixed(Grounder):
    """Gives one answer to everything, and calls `meanwhile` as it works."""

    def meanwhile(self):
        pass

    def candidates(self, video, queries, top):
        self.meanwhile()
        return [[Tube.interpolate([2], [[1, 1, 9, 9]], (2, 6))] for _ in queries]


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch, cli):
    """Works in a folder that holds the dataset clips/, our answers.jsonl and an empty out/."""
    grounder = Fixed()
    monkeypatch.setattr("stvgbert.registry.serving.load_model", lambda *_: grounder)
    monkeypatch.chdir(tmp_path)
    records = [make_record(n, video=f"{n}.mp4", split=s) for n, s in [("a", "test"), ("b", "val")]]
    make_dataset(tmp_path / "clips", records)
    (tmp_path / "out").mkdir()
    assert cli("predict", "clips", "--split", "test", "--out", "answers.jsonl").code == 0
    return grounder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def correct(path):
    """Change one byte, and keep the size and the time."""
    found, content = path.stat(), bytearray(path.read_bytes())
    content[-2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(found.st_atime_ns, found.st_mtime_ns))


def link(path):
    path.symlink_to(path.rename(path.with_name("elsewhere")).resolve())


def write_protect(path):
    path.chmod(0o444)


@each_command
@pytest.mark.parametrize("change", [correct, link, write_protect])
def test_only_our_untouched_result_is_replaced(cli, tmp_path, model, command, name, change):
    assert cli(*command).code == cli(*command).code == 0
    change(tmp_path / name)
    before = contents(tmp_path)
    model.meanwhile = lambda: pytest.fail("The refusal must come before the work.")
    refused = cli(*command)
    assert refused.code == 1 and name in refused.err and "--force" in refused.err
    assert contents(tmp_path) == before
    del model.meanwhile
    assert cli(*command, "--force").code == cli(*command).code == 0


@pytest.mark.parametrize(
    "line",
    [
        "convert queries.csv --from csv --to tubes --out clips/annotations.jsonl",
        "predict clips --split test --out clips/b.mp4",
        "predict clips --out accepted.jsonl",
        "ground clips/a.mp4 man --render clips/annotations.jsonl",
        "ground clips/a.mp4 man --render answers.jsonl",
        "render clips --out footage",
        "predict clips --out clips/annotations.jsonl --force",
        "predict clips --out clips/../clips/a.mp4 --force",
        "predict clips --model footage --out footage/a.mp4 --force",
        "ground clips/a.mp4 man --render clips/a.mp4 --force",
        "render clips --out clips --force",
        "convert answers.jsonl --from tubes --to tubes --out answers.jsonl --force",
    ],
)
def test_labels_videos_and_inputs_stay(cli, tmp_path, line):
    (tmp_path / "queries.csv").write_text("video,sentence\nclips/a.mp4,A cat.")
    shutil.copytree("clips", "footage")
    shutil.copy("answers.jsonl", "accepted.jsonl")
    before = contents(tmp_path)
    outcome = cli(*line.split())
    assert outcome.code == 1 and ("input" if "--force" in line else "--force") in outcome.err
    assert contents(tmp_path) == before


@pytest.mark.parametrize("to", ["tubes", "hcstvg"])
def test_labels_that_we_converted_are_still_labels(cli, tmp_path, to):
    write_records(tmp_path / "labels.jsonl", [make_record(video="clips/a.mp4")])
    options = "--from", "tubes", "--to", to, "--out", "out/labels.json"
    assert cli("convert", "labels.jsonl", *options).code == 0
    assert "--force" in cli("convert", "answers.jsonl", *options).err


def test_a_forced_export_keeps_the_other_files_of_its_folder(cli, tmp_path):
    command = "convert", "answers.jsonl", "--from", "tubes", "--to", "mot", "--out", "out"
    assert cli(*command).code == 0
    (tmp_path / "out/notes.txt").write_text("mine")
    expected = contents(tmp_path)
    correct(next(tmp_path.glob("out/*/gt/gt.txt")))
    assert "--force" in cli(*command).err and contents(tmp_path) != expected
    assert cli(*command, "--force").code == 0
    assert contents(tmp_path) == expected


def test_a_correction_saved_during_the_work_is_kept(cli, tmp_path, model):
    model.meanwhile = lambda: (tmp_path / "answers.jsonl").write_text("corrected")
    outcome = cli("predict", "clips", "--out", "answers.jsonl")
    assert outcome.code == 1 and "answers-2.jsonl" in outcome.err
    assert (tmp_path / "answers.jsonl").read_text() == "corrected"
    assert len(read_records(tmp_path / "answers-2.jsonl")) == 2


def test_a_pipe_is_never_replaced(cli, tmp_path):
    os.mkfifo("pipe")
    assert cli("predict", "clips", "--out", "pipe", "--force").code == 1
    assert (tmp_path / "pipe").is_fifo()


@each_command
def test_a_write_with_no_room_names_the_users_file(cli, tmp_path, command, name):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        outcome = cli(*command)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert outcome.code == 1 and f"Error: {name}: File too large" in outcome.err
    assert not list((tmp_path / "out").iterdir())


def test_a_name_too_long_is_refused_before_the_work(cli, model):
    model.meanwhile = lambda: pytest.fail("The refusal must come before the work.")
    name = f"new/{'x' * 300}.jsonl"
    assert f"{name}: File name too long" in cli("predict", "clips", "--out", name).err


def test_a_denied_write_names_the_users_file(tmp_path):
    with pytest.raises(PermissionError) as raised, atomic(tmp_path / "a.json") as scratch:
        raise OSError(errno.EACCES, "Permission denied", str(scratch))
    assert raised.value.filename == str(tmp_path / "a.json")


def test_further_videos_are_not_taken_for_sentences(cli, tmp_path):
    for extra in ("clips/b.mp4", f"clips/{ANNOTATIONS}"):
        outcome = cli("ground", "clips/a.mp4", extra, "A man waves.")
        assert (outcome.code, outcome.out) == (2, "") and f"{extra} is a file" in outcome.err
    (tmp_path / "dog").touch()
    assert cli("ground", "clips/a.mp4", "dog", "A man waves. " * 30).code == 0
