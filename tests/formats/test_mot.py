"""MOT files as benchmarks, trackers and CVAT write them."""

from zipfile import ZipFile

from stvgbert.datasets.records import read_records
from stvgbert.datasets.validation import validate
from tests.factories import make_video
from tests.formats.makers import save


def test_whole_body_boxes_are_clipped_but_one_wholly_outside_is_still_named(tmp_path, load):
    video = make_video(tmp_path / "hall.mp4")
    save(tmp_path / "sentences.json", {"1": "The man comes close.", "2": "The dog."})
    rows = save(tmp_path / "gt.txt", "1,1,10,5,20,30\n2,1,-4,5,20,90\n1,2,100,5,20,30")
    (tall, _), said = load(rows, "mot", "--videos", video)
    assert tall.boxes.tolist() == [[10, 5, 30, 35], [0, 5, 16, 48]]
    assert "clipped to the picture: 1" in said
    checked = validate(tmp_path / "loaded", read_records(tmp_path / "loaded/annotations.jsonl"))
    assert [one.sentence for one in checked.dataset.set_aside] == ["The dog."]


def test_a_row_without_a_track_is_left_out_and_counted(tmp_path, load):
    rows = save(tmp_path / "hall.txt", "1,1,16,36,9,11\n2,1,17,36,9,11\n2,-1,60,36,9,11")
    (track,), said = load(rows, "mot")
    assert track.span == (0, 2) and "belong to no track: 1" in said


def test_a_zip_is_named_as_one(tmp_path, refusal):
    with ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("gt/gt.txt", "1,1,16,36,9,11,1,1,1.0")
    assert "Unzip it" in refusal(tmp_path / "export.zip", "mot")
