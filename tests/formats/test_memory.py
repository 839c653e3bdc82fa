"""Long tubes convert without holding an object for each box."""

import tracemalloc

import numpy as np
import pytest

from stvgbert.datasets.formats.conversion import convert
from stvgbert.datasets.records import read_records, write_records
from tests.formats.makers import record

TUBES, FRAMES = 20, 300
MAX_BYTES_PER_BOX = 400


def peak_bytes_per_box(*arguments):
    tracemalloc.start()
    try:
        convert(*arguments)
        return tracemalloc.get_traced_memory()[1] / (TUBES * FRAMES)
    finally:
        tracemalloc.stop()


@pytest.fixture
def shaky(tmp_path):
    boxes = np.random.default_rng(0).uniform([0, 0, 25, 25], [20, 20, 45, 45], (TUBES, FRAMES, 4))
    span = {"start_frame": 0, "end_frame": FRAMES, "frame_count": FRAMES}
    records = [
        record(id=str(number), boxes=tube.round(2), **span) for number, tube in enumerate(boxes)
    ]
    write_records(tmp_path / "ours.jsonl", records)
    return tmp_path / "ours.jsonl"


@pytest.mark.parametrize("tool", ["cvat", "label-studio", "mot", "vidstg"])
def test_writing(shaky, tool):
    # For MOT's side file, orjson reserves memory that it never touches, and tracemalloc counts it.
    limit = MAX_BYTES_PER_BOX * (2 if tool == "mot" else 1)
    assert peak_bytes_per_box(shaky, "tubes", shaky.with_name("out"), tool) < limit


def test_reading_cvat_whatever_the_size_of_its_file(shaky, monkeypatch):
    xml, back = shaky.with_name("out.xml"), shaky.with_name("back.jsonl")
    convert(shaky, "tubes", xml, "cvat")
    monkeypatch.setattr("stvgbert.datasets.formats.context.MAX_FILE_BYTES", 4000)
    assert peak_bytes_per_box(xml, "cvat", back, "tubes") < MAX_BYTES_PER_BOX
    for before, after in zip(read_records(shaky), read_records(back), strict=True):
        np.testing.assert_allclose(after.boxes, before.boxes, atol=0.5)
