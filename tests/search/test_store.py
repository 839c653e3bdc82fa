"""The index on disk, and the commands that share it."""

import hashlib
from dataclasses import fields

import numpy as np
import pytest

from stvgbert.index.entry_file import EntryFile, entry_bytes, read_index
from stvgbert.index.indexer import index_video
from stvgbert.index.store import IndexFolders, StoredIndex, index_store
from stvgbert.systems.zero_shot.settings import ZeroShotSettings
from stvgbert.video.probe import probe
from tests.zero_shot.stand_ins import BLUE, RED, film, person, stand_in_models


def passing(frame):
    return [(RED, person(20 + 5 * frame)), (BLUE, person(220 - 5 * frame, 80))]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return film(tmp_path_factory.mktemp("clips") / "two.mp4", 20, passing)


@pytest.mark.parametrize("crops_per_second", [3.5, 0.15, 0.01], ids=["all", "one", "no crops"])
def test_a_stored_entry_equals_a_fresh_one(clip, tmp_path, crops_per_second):
    fresh = index_video(probe(clip), stand_in_models(crops_per_second=crops_per_second))
    (path := tmp_path / "entry").write_bytes(entry_bytes(fresh))
    stored = read_index(path)
    assert (stored.width, stored.height) == (fresh.width, fresh.height)
    np.testing.assert_array_equal(stored.times, fresh.times)
    singly = [EntryFile(path).track(number) for number in (0, 1)]
    for ours, theirs in zip([*stored.tracks, *singly], 2 * fresh.tracks, strict=True):
        for name in (field.name for field in fields(ours)):
            np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)


def test_a_video_that_shows_nothing_has_an_entry(tmp_path):
    video = probe(film(tmp_path / "empty.mp4", 5, lambda frame: []))
    index = StoredIndex(IndexFolders(tmp_path / "index"), stand_in_models()).index_of(video)
    assert (index.tracks, index.frame_count) == ([], 5)


def test_a_damaged_entry_is_made_again(clip, tmp_path):
    stored = StoredIndex(IndexFolders(tmp_path), stand_in_models())
    stored.index_of(probe(clip))
    (entry,) = tmp_path.glob("*.safetensors")
    entry.write_bytes(entry.read_bytes()[:-9])
    assert len(stored.index_of(probe(clip)).tracks) == 2


def test_only_settings_that_shape_the_index_change_its_names(tmp_path):
    def tag(**settings):
        return index_store(tmp_path, ZeroShotSettings(**settings).index_settings()).tag

    for name in ("here", "there", "other"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.safetensors").write_text(str(name == "other"))
    here, there, other = (tag(encoder=str(tmp_path / n)) for n in ("here", "there", "other"))
    assert (tag(), here) == (tag(min_score=0.9), there)
    assert len({tag(), tag(fps=2), here, other}) == 4


def test_a_video_is_hashed_once_however_often_it_is_asked_for(tmp_path, monkeypatch):
    hashed, plain = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *file: hashed.append(1) or plain(*file))
    video = probe(film(tmp_path / "two.mp4", 10, passing))
    for folders in (IndexFolders(tmp_path / "index"), IndexFolders(None, (tmp_path / "index",))):
        assert not StoredIndex(folders, stand_in_models()).index_of(video).unencoded()
    assert len(hashed) == 1
