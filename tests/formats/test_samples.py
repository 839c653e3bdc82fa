"""Other people's real files give exact frames and boxes."""

import json
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest

from stvgbert.datasets.records import read_records
from stvgbert.evaluation.metrics import score
from tests.factories import make_video


@pytest.fixture
def samples(shared):
    return shared / "samples"


def spans(records):
    return [record.span for record in records]


def test_vidstg_validation_counts_and_whole_segment_score(samples, load):
    records, said = load(samples / "vidstg/val_annotations.json", "vidstg")
    assert Counter(r.kind for r in records) == {"declarative": 3996, "interrogative": 4960}
    assert "no VidOR box file: 8956" in said
    whole = [r.replace(start_frame=r.segment[0], end_frame=r.segment[1]) for r in records]
    result = score(records, whole)
    assert result["declarative"]["m_tiou"] == pytest.approx(40.44, abs=0.005)
    assert result["interrogative"]["m_tiou"] == pytest.approx(40.52, abs=0.005)


def test_vidstg_joins_vidor_boxes(samples, load):
    records, _ = load(samples / "vidstg/test_annotations.json", "vidstg")
    expected = []
    for entry in json.loads((samples / "vidstg/test_annotations.json").read_text()):
        vidor = json.loads(next(samples.rglob(f"{entry['vid']}.json")).read_text())
        span = entry["temporal_gt"]["begin_fid"], entry["temporal_gt"]["end_fid"]
        for sentence in entry["captions"] + entry["questions"]:
            boxes = [
                [seen["bbox"][side] for side in ("xmin", "ymin", "xmax", "ymax")]
                for frame in vidor["trajectories"][slice(*span)]
                for seen in frame
                if seen["tid"] == sentence["target_id"]
            ]
            expected.append((vidor["video_path"], sentence["description"], span, boxes))
    assert len(records) == 11
    assert sorted((r.video, r.sentence, r.span, r.boxes.tolist()) for r in records) == sorted(
        expected
    )


def test_hcstvg_labels_and_queries(samples, load):
    first, second, *queries = load(samples / "hcstvg", "hcstvg")[0]
    assert spans([first, second]) == [(120, 231), (358, 501)]
    assert first.boxes[0].tolist() == [133, 26, 368, 356]
    assert (first.group, first.split, first.frame_count) == ("o4xQ-BEa3Ss", "test", 500)
    assert len(queries) == 2931
    assert {(query.span, query.split) for query in queries} == {(None, None)}


def test_cvat_with_a_frame_step(samples, load):
    (record,), said = load(samples / "cvat/datumaro.xml", "cvat")
    assert (record.video, record.span, record.frame_count) == ("t.mp4", (10, 13), None)
    np.testing.assert_allclose(record.boxes[:2], [[3, 4, 10, 5], [13 / 3, 14 / 3, 34 / 3, 6]], 1e-4)
    assert "not boxes: 2" in said


def test_cvat_without_track_ids_or_closing_boxes(samples, load):
    records, _ = load(samples / "cvat/jaad.xml", "cvat")
    assert spans(records) == [(268, 342), (256, 332)]
    tracks = ElementTree.parse(samples / "cvat/jaad.xml").findall("track")
    for record, track in zip(records, tracks, strict=True):
        sides = ("xtl", "ytl", "xbr", "ybr")
        assert record.boxes.tolist() == [[float(box.get(s)) for s in sides] for box in track]


def test_one_scene_is_the_same_in_all_three_tools(samples, load):
    person = [[100 + 10 * f, 150 + 2 * f, 150 + 10 * f, 270 + 2 * f] for f in range(5)]
    car = [[500 - 20 * f, 200, 650 - 20 * f, 300] for f in range(5)]
    for name, tool, expected in [
        ("mot", "mot", [(0, person), (0, car)]),
        ("label_studio_task.json", "label-studio", [(0, person), (0, car)]),
        ("cvat_video.xml", "cvat", [(0, person), (0, car[:3]), (4, car[4:])]),
    ]:
        records, _ = load(samples / "same-scene" / name, tool)
        assert [(r.start_frame, r.boxes.tolist()) for r in records] == expected


def test_mot_agrees_with_the_labels_made_from_it(shared, samples, load):
    tracks, _ = load(samples / "mot/TUD-Campus", "mot")
    assert len(tracks) == 8 and sum(len(track.boxes) for track in tracks) == 359
    assert tracks[0].boxes[0].tolist() == [399, 182, 520, 411]
    labels = read_records(shared / "real/people/annotations.jsonl")
    campus = {label.span for label in labels if "campus" in label.video}
    assert campus and campus <= set(spans(tracks))


def test_label_studio_predictions(samples, load):
    folder = samples / "label-studio"
    records, _ = load(folder / "predictions.json", "label-studio", "--videos", folder)
    flickering = [(1, 2), (3, 4), (6, 7), (8, 9), (10, 11), (12, 15)]
    assert spans(records) == [(0, 29)] * 3 + flickering + [(12, 13), (32, 34), (33, 35)]
    np.testing.assert_allclose(records[0].boxes[0], [0, 1.805, 111.537, 417.138], atol=1e-3)


def test_label_studio_negative_heights_and_gaps(samples, load, refusal, tmp_path):
    excerpt = samples / "label-studio/editor-excerpt.json"
    assert "--videos" in refusal(excerpt, "label-studio")
    video = make_video(tmp_path / "clip.mp4", frames=1009, fps=24)
    records, _ = load(excerpt, "label-studio", "--videos", video)
    assert spans(records) == [(0, 5), (32, 57), (75, 1009)]
    np.testing.assert_allclose(records[1].boxes[0], [13.85, 36.5333, 22.1, 44.2], atol=1e-3)
    assert (records[2].boxes[103 - 75 :] == records[2].boxes[-1]).all()
