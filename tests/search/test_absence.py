"""Videos that are out of reach for a while keep their entries."""

import os

import pytest

import stvgbert
from stvgbert.search import catalog


def test_videos_behind_a_broken_link_keep_their_entries(footage, cli, tmp_path):
    disk = (footage / "day two").rename(tmp_path / "disk")
    (footage / "nas").symlink_to(disk)
    cli("index", footage)
    away = disk.rename(tmp_path / "away")
    for _ in range(2):
        told = cli("index", footage).err
        assert "1 skipped, 0 pruned" in told and "nas is a broken link" in told
    away.rename(disk)
    assert "0 videos added, 3 up to date" in cli("index", footage).err
    (footage / "nas").unlink()
    assert "0 skipped, 1 pruned" in cli("index", footage).err


def test_videos_of_an_unmounted_disk_keep_their_entries(footage, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(os.path, "ismount", lambda path: (path / "blue.mp4").exists())
    cli("index", footage)
    (footage / "day two/blue.mp4").rename(tmp_path / "away.mp4")
    for _ in range(2):
        told = cli("index", footage).err
        assert "1 skipped, 0 pruned" in told and "day two is an empty mount point" in told
    (footage / "day two").rmdir()
    assert "0 skipped, 1 pruned" in cli("index", footage).err


def test_a_video_that_cannot_be_read_keeps_its_entry(footage, cli, monkeypatch):
    def stamp(path, plain=catalog.file_stamp):
        if path.name == "red.mp4":
            raise OSError(5, "Input/output error")
        return plain(path)

    cli("index", footage)
    monkeypatch.setattr(catalog, "file_stamp", stamp)
    assert "2 up to date, 1 skipped, 0 pruned" in cli("index", footage).err


def test_a_folder_that_cannot_be_listed_keeps_its_entries(footage, cli, monkeypatch):
    def scandir(path, plain=os.scandir):
        if str(path).endswith("day two"):
            raise PermissionError(13, "Permission denied")
        return plain(path)

    cli("index", footage)
    monkeypatch.setattr(os, "scandir", scandir)
    told = cli("index", footage).err
    assert "1 skipped, 0 pruned" in told and "day two cannot be read" in told


def test_with_no_video_left_search_fails_and_nothing_is_pruned(footage, cli, tmp_path):
    cli("index", footage, "--index", "kept")
    away = footage.rename(tmp_path / "away")
    footage.mkdir()
    outcome = cli("search", footage, "a man", "--index", "kept")
    assert outcome.code == 1 and "0 pruned" in outcome.err and "no video" in outcome.err
    library = stvgbert.Library(footage, index="kept")
    with pytest.raises(stvgbert.StvgbertError, match="no video"):
        library.search("a man")
    footage.rmdir()
    away.rename(footage)
    assert library.search("a man") and library.state.added == 0
