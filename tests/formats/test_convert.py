"""Paths, spreadsheets, and what a conversion must never harm."""

import pytest

from stvgbert.datasets.records import write_records
from tests.factories import make_video
from tests.formats.makers import box_file, cvat_box, cvat_document, record, relation, save

CLEAN = 'video,sentence\nclips/a.mp4,"A cat, grey, sits."\nb.mp4,Zoë waves.\n'


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        "Title\n\nSentence ; Video;x\nA cat, grey, sits.;clips\\a.mp4\n;;\nZoë waves.;b.mp4;1",
        '"video"\t"sentence"\rclips/a.mp4\tA cat, grey, sits.\rb.mp4\t Zoë waves. ',
    ],
)
def test_a_spreadsheet_as_people_save_it(tmp_path, load, saved):
    clean, _ = load(save(tmp_path / "clean.csv", CLEAN), "csv")
    assert [(r.video, r.sentence, r.span) for r in clean] == [
        ("clips/a.mp4", "A cat, grey, sits.", None),
        ("b.mp4", "Zoë waves.", None),
    ]
    assert load(save(tmp_path / "saved.csv", saved), "csv")[0] == clean


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"file,text\na.mp4,A cat.", "`video` and `sentence`"),
        (b"video,sentence\na.mp4,A cat, grey.", "line 2: it has more cells"),
        (b'video,sentence\na.mp4,"A cat\nb.mp4,A dog.', "line 2: its quotes"),
        (b"video,sentence\na.mp4,A cat.\nb.mp4,", "line 3: sentence"),
        (b"video,sentence,id\na.mp4,A cat.,x\nb.mp4,A dog.,x", "line 2 has the id 'x'"),
        (b"video,sentence\na.mp4,Zo\xeb waves.", "UTF-8"),
    ],
)
def test_spreadsheet_refusals(tmp_path, refusal, content, cause):
    (tmp_path / "q.csv").write_bytes(content)
    assert cause in refusal(tmp_path / "q.csv", "csv")


def test_video_paths_lead_from_the_output(tmp_path, load):
    for name in ("in/left/a.mp4", "clips/x/left/a.mp4", "clips/right/a.mp4", "clips/other/b.mp4"):
        save(tmp_path / name, name)
    source = save(tmp_path / "in/q.csv", "video,sentence\nleft/a.mp4,A cat.\nright/b.mp4,A dog.")
    records, said = load(source, "csv")
    assert [r.video for r in records] == ["../in/left/a.mp4", "right/b.mp4"]
    assert "not found" in said and "right/b.mp4" in said
    records, _ = load(source, "csv", "--videos", tmp_path / "clips")
    assert [r.video for r in records] == ["../clips/x/left/a.mp4", "../clips/right/b.mp4"]


def test_a_video_is_never_guessed_among_several(tmp_path, refusal):
    one = save(tmp_path / "clips/left/a.mp4", "left")
    save(tmp_path / "clips/right/a.mp4", "right")
    source = save(tmp_path / "q.csv", "video,sentence\na.mp4,A cat.\nb.mp4,A dog.")
    assert "could be" in refusal(source, "csv", "--videos", tmp_path / "clips")
    assert "holds one video" in refusal(source, "csv", "--videos", one)


def test_facts_come_from_the_video(tmp_path, load):
    make_video(tmp_path / "clips/hall.mkv", frames=7, fps=25)
    source = save(tmp_path / "hall.xml", cvat_document(cvat_box(0)))
    (found,), _ = load(source, "cvat", "--videos", tmp_path / "clips")
    assert (found.video, found.fps, found.frame_count, found.width) == (
        "../clips/hall.mkv",
        25,
        7,
        64,
    )


@pytest.mark.parametrize("tool", ["cvat", "mot", "vidstg"])
def test_records_cannot_write_outside_the_output(tmp_path, cli, tool):
    names = ["../../a.mp4", str(tmp_path / "b.mp4"), "..", "..\\..\\c.mp4", "語" * 80 + ".mp4"]
    source, out = tmp_path / "p.jsonl", tmp_path / "x/y/out"
    write_records(source, [record(id=f"../{n}", video=name) for n, name in enumerate(names)])
    assert cli("convert", source, "--from", "tubes", "--to", tool, "--out", out).code == 0
    written = [path for path in tmp_path.rglob("*") if path.is_file() and path != source]
    assert len(written) >= len(names) and all(path.is_relative_to(out) for path in written)


def test_no_input_and_no_folder_in_use_is_overwritten(tmp_path, cli):
    source = save(tmp_path / "in/val_annotations.json", [relation()])
    boxes, video = save(tmp_path / "in/77.json", box_file()), save(tmp_path / "in/77.mp4", "film")
    kept = save(tmp_path / "mine/corrections.txt", "mine")
    before = {path: path.read_bytes() for path in (source, boxes, video, kept)}
    for to, out in [("tubes", source), ("tubes", boxes), ("tubes", video), ("mot", kept.parent)]:
        assert cli("convert", source.parent, "--from", "vidstg", "--to", to, "--out", out).code == 1
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_exports_that_cannot_be_right_are_refused(tmp_path, refusal):
    source = tmp_path / "p.jsonl"
    for records, tool, cause in [
        ([record(), record(id="b", video="b.mp4")], "cvat", "Give --out a folder"),
        ([record(sentence="a\x01")], "cvat", "control character"),
        ([record(width=None)], "label-studio", "--videos"),
        ([record(end_frame=9)], "mot", "one box each"),
        ([record().unanswered()], "vidstg", "No record has a span"),
    ]:
        write_records(source, records)
        assert cause in refusal(source, "tubes", to=tool, out="out.xml")


def test_csv_is_only_read(tmp_path, cli):
    assert cli("convert", "a", "--from", "tubes", "--to", "csv", "--out", tmp_path / "b").code == 2
