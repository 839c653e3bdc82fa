"""`index`: what is analysed, kept and pruned."""

import shutil
import subprocess
import sys
from pathlib import Path

import av
import pytest

import stvgbert
from stvgbert.datasets.formats.videos import VIDEO_SUFFIXES
from stvgbert.index import store
from tests.search.footage import SCENES, make_read_only
from tests.zero_shot.stand_ins import film

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def analysed(monkeypatch):
    """The names of the videos that were opened for analysis."""
    names, probe = [], store.probe
    monkeypatch.setattr(store, "probe", lambda path: names.append(path.name) or probe(path))
    return names


def entries(folder):
    return sorted(folder.rglob("*.safetensors"))


def test_renamed_is_free_changed_is_redone_and_deleted_is_pruned(footage, cli, analysed):
    assert "3 videos added" in cli("index", footage).err
    analysed.clear()
    (footage / "red.mp4").rename(footage / "day two/crimson.mp4")
    film(footage / "ball.mp4", 5, SCENES["ball.mp4"])
    (footage / "day two/blue.mp4").unlink()
    moved = footage.rename(footage.with_name("moved"))
    assert "1 videos added, 1 up to date, 0 skipped, 2 pruned" in cli("index", moved).err
    assert analysed == ["ball.mp4"]
    assert len(entries(moved)) == len(list(moved.rglob("*.rows"))) == 2
    assert stvgbert.Library(moved).search("a man in red")[0].video == "day two/crimson.mp4"


def test_a_bad_video_is_named_and_not_tried_again_until_it_changes(footage, cli, analysed):
    (footage / "bad.mp4").write_text("not a video")
    (footage / "dangling.mp4").symlink_to("nowhere")
    for _ in range(2):
        outcome = cli("index", footage)
        assert outcome.code == 0 and "2 skipped" in outcome.err
        assert "bad.mp4 cannot be decoded" in outcome.err and "dangling.mp4" in outcome.err
    assert analysed.count("bad.mp4") == 1
    film(footage / "bad.mp4", 5, SCENES["red.mp4"])
    assert "1 videos added, 3 up to date, 1 skipped" in cli("index", footage).err


def test_a_video_that_changes_while_it_is_read_gets_no_entry(footage, monkeypatch):
    def analyse(video, *rest, plain=store.analyse):
        index = plain(video, *rest)
        if video.path.name == "red.mp4":
            film(video.path, 5, SCENES["red.mp4"])
        return index

    monkeypatch.setattr(store, "analyse", analyse)
    assert list(stvgbert.Library(footage).update().skipped) == ["red.mp4"]
    assert len(entries(footage)) == 2 and not list(footage.rglob("*.failed"))


@pytest.mark.parametrize("suffix", ["safetensors", "rows", "catalog"])
def test_damaged_index_files_are_made_again(footage, suffix):
    stvgbert.Library(footage).update()
    for path in footage.rglob(f"*.{suffix}"):
        path.write_bytes(path.read_bytes()[:-5])
    assert stvgbert.Library(footage).search("a man in red")[0].video == "red.mp4"


def test_the_index_is_private(footage, cli):
    cli("index", footage)
    made = [footage / ".stvgbert", *(footage / ".stvgbert").rglob("*")]
    assert len(made) > 6 and [path for path in made if path.stat().st_mode & 0o077] == []


def test_an_index_elsewhere_spares_other_files_and_other_folders(footage, cli, tmp_path):
    home, other = tmp_path / "kept", tmp_path / "other"
    theirs = [home / "notes.txt", home / "index/model.safetensors", home / "index/a.catalog"]
    for path in theirs:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("[]")
    (footage / "day two").rename(other)
    cli("index", other, "--index", home)
    cli("index", footage, "--index", home)
    (footage / "red.mp4").unlink()
    assert "1 pruned" in cli("index", footage, "--index", home).err
    assert "0 videos added, 1 up to date" in cli("index", other, "--index", home).err
    assert all(path.exists() for path in theirs) and not (footage / ".stvgbert").exists()


def test_entries_of_older_code_go(footage, cli):
    cli("index", footage)
    current = entries(footage)
    shutil.copy(current[0], current[0].with_stem(f"{current[0].stem[:-8]}01234567"))
    cli("index", footage)
    assert entries(footage) == current


def test_a_read_only_folder_needs_an_index_that_is_whole_or_elsewhere(footage, cli, monkeypatch):
    cli("index", footage)
    make_read_only(footage, monkeypatch)
    assert '"video":"red.mp4"' in cli("search", footage, "a man in red").out
    film(footage / "new.mp4", 5, SCENES["red.mp4"])
    refused = cli("index", footage)
    assert refused.code == 1 and "read-only" in refused.err and "--index" in refused.err
    assert cli("index", footage, "--index", "elsewhere").code == 0


@pytest.mark.parametrize("name", ["missing", "empty", "footage/red.mp4"])
def test_a_folder_without_videos_is_named_and_left_as_it_was(footage, cli, name):
    Path("empty").mkdir()
    outcome = cli("index", name)
    assert outcome.code == 1 and name in outcome.err
    assert not list(footage.parent.rglob(".stvgbert"))


def test_with_nothing_new_no_model_library_is_imported(footage, cli):
    cli("index", footage)
    command = [sys.executable, "-X", "importtime", "-m", "stvgbert", "index", footage]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert "3 up to date" in done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported and not imported & {"torch", "transformers", "sklearn"}


def indexing(folder):
    """A process that names each video that it analyses, and then waits for its input."""
    command = [sys.executable, "-m", "tests.search.footage", "index", folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, cwd=CHECKOUT, text=True, **pipes)


@pytest.mark.slow
def test_a_killed_run_loses_only_the_video_in_hand(footage, cli, analysed):
    with indexing(footage) as process:
        done = process.stdout.readline().strip()
        print(file=process.stdin, flush=True)
        assert process.stdout.readline()
        process.kill()
    assert "2 videos added, 1 up to date" in cli("index", footage).err
    assert len(analysed) == 2 and done not in analysed


@pytest.mark.slow
def test_two_processes_share_the_work(footage):
    with indexing(footage) as first, indexing(footage) as second:
        names = [process.stdout.readline().strip() for process in (first, second)]
        for process in (first, second):
            process.stdin.close()
        names += first.stdout.read().split() + second.stdout.read().split()
    assert (first.returncode, second.returncode) == (0, 0)
    assert sorted(names) == ["ball.mp4", "blue.mp4", "red.mp4"]


def test_a_recorders_bare_stream_is_searched(footage):
    with av.open(footage / "red.mp4") as source, av.open(footage / "CH1.H264", "w") as bare:
        stream = bare.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = stream
            bare.mux(packet)
    (footage / "red.mp4").unlink()
    assert stvgbert.Library(footage).search("a man in red")[0].video == "CH1.H264"


def test_the_manual_lists_every_extension():
    manual = (CHECKOUT / "docs/search.md").read_text()
    assert [suffix for suffix in VIDEO_SUFFIXES if f"`{suffix}`" not in manual] == []
