import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stvgbert.datasets.dataset import Dataset, VideoFacts
from stvgbert.datasets.inspection import inspect_videos
from stvgbert.datasets.measurements import measure_leaks
from stvgbert.datasets.splits import SplitSettings, assign_splits
from stvgbert.errors import StvgbertError
from tests.factories import make_record, make_video
from tests.video.test_indexing import remux


def clip(name, **fields):
    return make_record(str(name), **{"video": f"{name}.mp4"} | fields)


def clips(names, **fields):
    return [clip(name, **fields) for name in names]


def assign(records, recorded=None, set_aside=(), content=None, pictures=None, **settings):
    """Splits by id, and what is recorded. A video's content is its name, unless stated."""
    digests = {record.video: record.video for record in records} | (content or {})
    videos = {
        name: VideoFacts(digest, 20, 64, 48, 10, (pictures or {}).get(name))
        for name, digest in digests.items()
    }
    dataset = Dataset(Path(), records, videos, list(set_aside))
    dataset, recorded = assign_splits(dataset, recorded or {}, SplitSettings(**settings))
    splits = {record.id: record.split for record in dataset.records + dataset.set_aside}
    return splits, json.loads(json.dumps(recorded))


@pytest.mark.parametrize(
    ("count", "expected"), [(3, [1, 1, 1]), (5, [3, 1, 1]), (100, [80, 10, 10])]
)
def test_shares(count, expected):
    counts = Counter(assign(clips(range(count)))[0].values())
    assert [counts[split] for split in ("train", "val", "test")] == expected


def test_large_shares_still_leave_something_to_train_on():
    assert set(assign(clips(range(4)), val=0.45, test=0.5)[0].values()) == {"train", "val", "test"}


def test_the_seed_matters_and_the_order_does_not():
    records = clips(range(30))
    assert assign(records) == assign(records[::-1]) != assign(records, seed=1)


@pytest.mark.parametrize("seed", range(8))
def test_groups_videos_and_copies_stay_together(seed):
    chain = [clip("a", group="g"), clip("b", group="g"), clip("c", video="./b.mp4"), clip("d")]
    splits, _ = assign(chain + clips(range(2)), content={"d.mp4": "a.mp4"}, seed=seed)
    assert len({splits[name] for name in "abcd"}) == 1 and len(set(splits.values())) == 3


@given(st.lists(st.sets(st.integers(0, 25)), max_size=4), st.integers(0, 9))
def test_a_video_keeps_its_split_as_others_come_and_go(rounds, seed):
    first, recorded = assign(clips("xyz"))
    for names in rounds:
        splits, recorded = assign(clips([*"xyz", *names]), recorded, seed=seed)
        assert all(first.setdefault(name, split) == split for name, split in splits.items())
        assert assign(clips([*"xyz", *names]), recorded) == (splits, recorded)


def test_a_video_keeps_its_split_when_renamed_or_encoded_again():
    before, recorded = assign(clips(range(6)))
    rotated = [clip(n, video=f"{n + 1}.mp4") for n in range(6)]
    content = {f"{n + 1}.mp4": f"{n}.mp4" for n in range(6)}
    after, renamed = assign(rotated, recorded, content=content, seed=5)
    assert after == before and set(renamed["videos"]) == set(content)
    encoded = {f"{n}.mp4": f"new {n}" for n in range(6)}
    assert assign(clips(range(6)), recorded, content=encoded, seed=5)[0] == before


@pytest.mark.parametrize("original_stays", [True, False])
def test_a_remuxed_copy_of_a_test_video_is_in_test(original_stays, tmp_path):
    def splits_of(names, recorded):
        records = [clip(name, video=name) for name in names]
        dataset = Dataset(tmp_path, records, inspect_videos(tmp_path, names, None)[0])
        dataset, recorded = assign_splits(dataset, recorded, SplitSettings())
        return {record.video: record.split for record in dataset.records}, recorded

    names = [make_video(tmp_path / f"{n}.mp4", shade=50 * n).name for n in range(4)]
    before, recorded = splits_of(names, {})
    original = next(name for name in names if before[name] == "test")
    remux(tmp_path / original, tmp_path / "copy.mkv")
    if not original_stays:
        del before[original]
    assert splits_of([*before, "copy.mkv"], recorded)[0] == before | {"copy.mkv": "test"}


def test_a_remuxed_copy_with_another_stated_split_is_a_leak(tmp_path):
    remux(make_video(tmp_path / "a.mp4"), tmp_path / "b.ts")
    records = [clip("a", split="test"), clip("b", video="b.ts", split="train")]
    videos, _ = inspect_videos(tmp_path, ["a.mp4", "b.ts"], None)
    assert list(measure_leaks(records, videos)) == [1]


def test_stream_digests_change_neither_the_draw_nor_a_stored_split(capsys):
    records = clips(range(20))
    before, recorded = assign(records)
    pictures = {record.video: f"pictures of {record.id}" for record in records}
    assert assign(records, pictures=pictures)[0] == before
    train, test = (next(n for n in before if before[n] == split) for split in ("train", "test"))
    pictures |= dict.fromkeys([f"{train}.mp4", f"{test}.mp4", "new.mp4"], "the same")
    for _ in range(2):
        after, recorded = assign([*records, clip("new")], recorded, pictures=pictures)
        assert after == before | {"new": "train"}
        assert f"{test}.mp4 (test)" in capsys.readouterr().err
    recorded["videos"][f"{test}.mp4"]["split"] = "train"
    assert assign(records, recorded, pictures=pictures)[0][test] == "train"
    assert "same pictures" not in capsys.readouterr().err


def test_a_new_clip_follows_its_removed_group():
    before, recorded = assign([clip(n, group=f"g{n}") for n in range(6)])
    later = [clip(n, group=f"g{n}", video=f"new{n}.mp4") for n in range(6)]
    assert assign(later, recorded, seed=3)[0] == before


def test_joined_recordings_never_test_on_what_was_trained_on(capsys):
    before, recorded = assign(clips(range(20)))
    pair = [next(name for name in before if before[name] == split) for split in ("train", "test")]
    after, _ = assign([clip(n, group="g" if n in pair else None) for n in before], recorded)
    assert after == before | {pair[1]: "train"} and "one recording" in capsys.readouterr().err


def test_given_splits_are_kept_and_spread_to_their_recording():
    stated = [clip(split, split=split) for split in ("train", "val", "test")]
    splits, recorded = assign([*stated, clip("more", video="test.mp4")])
    assert splits == {"train": "train", "val": "val", "test": "test", "more": "test"}
    assert recorded["videos"] == {}


def test_val_is_cut_from_train_by_recording():
    train = [clip(n, group=f"g{n // 2}", split="train") for n in range(36)]
    records = train + clips("ab", split="test")
    splits, recorded = assign(records)
    assert Counter(splits.values()) == {"train": 32, "val": 4, "test": 2}
    assert all(splits[str(n)] == splits[str(n + 1)] for n in range(0, 36, 2))
    assert splits.items() <= assign(records + clips("cde", split="train"), recorded)[0].items()
    assert "val" not in assign(records, val=0)[0].values()


def test_losing_the_only_val_recording(capsys):
    before, recorded = assign(clips(range(5)))
    after, _ = assign(clips(name for name in before if before[name] != "val"), recorded)
    assert Counter(after.values()) == {"train": 2, "val": 1, "test": 1}
    assert "moved there from train" in capsys.readouterr().err


def test_set_aside_records_follow_their_recording_and_queries_get_nothing():
    queries = [clip("query", span=None), clip("beside", video="0.mp4", span=None)]
    records = [*clips(range(3)), *queries, clip("asked", span=None, split="test")]
    broken = [clip(f"broken {n}", video=f"{n}.mp4") for n in range(3)] + [clip("lost")]
    splits, _ = assign(records, set_aside=broken)
    assert all(splits[f"broken {n}"] == splits[str(n)] for n in range(3))
    assert [splits[name] for name in ("query", "beside", "asked")] == [None, None, "test"]
    assert splits["lost"] == "train"


@pytest.mark.parametrize(
    ("records", "filled"),
    [
        (clips("a"), {"train"}),
        (clips("ab"), {"train", "test"}),
        (clips("abcde", group="film"), {"train"}),
    ],
)
def test_with_too_few_recordings_training_comes_first(records, filled, capsys):
    before, recorded = assign(records)
    assert set(before.values()) == filled and "Add videos" in capsys.readouterr().err
    after, _ = assign(records + clips("xy"), recorded)
    assert before.items() <= after.items() and len(set(after.values())) == 3


def test_a_dataset_for_testing_only_needs_no_other_split():
    assert assign(clips("a", split="test"))[0] == {"a": "test"}


@pytest.mark.parametrize("recorded", [{"format_version": 2}, {"videos": {"a": {"split": "dev"}}}])
def test_a_file_that_cannot_be_trusted_is_refused(recorded):
    with pytest.raises(StvgbertError, match=r"splits\.json"):
        assign(clips("abc"), recorded)
