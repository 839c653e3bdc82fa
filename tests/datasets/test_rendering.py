from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from stvgbert.datasets.records import ANNOTATIONS, write_records
from stvgbert.datasets.rendering import file_names
from stvgbert.video.probe import probe
from tests.factories import make_dataset, make_record

AWKWARD = st.sampled_from(["a", "A", "../a", "/a", "a/b", "a_b", "..", "", "-a", "𠀀" * 300])


@given(st.lists(AWKWARD | st.text(), max_size=8))
def test_no_id_escapes_or_collides(ids):
    names = file_names(ids)
    assert len({name.casefold() for name in names}) == len(ids)
    assert all(Path(n).name == n and n[0] not in ".-" and len(n.encode()) < 256 for n in names)


def test_labels_and_predictions_are_drawn(cli, tmp_path):
    records = [make_record("a"), make_record("../b", box=None), make_record("query", None)]
    root, out = make_dataset(tmp_path / "data", records), tmp_path / "out"
    outcome = cli("render", root, "--out", out)
    assert outcome.code == 0 and set(map(Path, outcome.out.splitlines())) == set(out.iterdir())
    assert len(list(out.iterdir())) == 2
    alone = probe(out / "a.mp4")
    write_records(tmp_path / "p.jsonl", [make_record("a"), make_record("query", (0, 0))])
    options = ["--predictions", tmp_path / "p.jsonl", "--id", "a", "--id", "query"]
    assert cli("render", root, "--out", out, *options).code == 0
    assert probe(out / "a.mp4").height > alone.height
    assert probe(out / "query.mp4").frame_count == alone.frame_count == 20


def test_a_faulty_record_does_not_stop_the_rest(cli, tmp_path):
    make_dataset(tmp_path, [make_record("a")])
    faulty = [make_record("lost", video="lost.mp4"), make_record("short", end_frame=5)]
    write_records(tmp_path / ANNOTATIONS, [*faulty, make_record("a")])
    outcome = cli("render", tmp_path, "--out", tmp_path / "out")
    assert outcome.code == 1 and "'lost'" in outcome.err and "'short'" in outcome.err
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a.mp4"]


def test_no_video_of_the_dataset_is_overwritten(cli, tmp_path):
    make_dataset(tmp_path, [make_record("b"), make_record("c", video="videos/b.mp4")])
    before = (tmp_path / "videos/b.mp4").read_bytes()
    outcome = cli("render", tmp_path, "--out", tmp_path / "videos")
    assert outcome.code == 1 and "Choose another --out" in outcome.err
    assert (tmp_path / "videos/b.mp4").read_bytes() == before


def test_only_a_records_segment_is_drawn(cli, tmp_path):
    root = make_dataset(tmp_path / "data", [make_record(segment=(1, 9))])
    assert probe(Path(cli("render", root, "--out", tmp_path / "out").out.strip())).frame_count == 8
