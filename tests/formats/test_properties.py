"""Round trips lose nothing, and no input gives anything but records or a clear error."""

import contextlib
import copy
import io
import json
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stvgbert.datasets.formats.conversion import convert
from stvgbert.datasets.records import Record, read_records, write_records
from stvgbert.errors import StvgbertError
from tests.formats import makers

TEXT = st.text(
    st.characters(exclude_categories=["Cs", "Cc", "Cn"]) | st.sampled_from("\r\n\t<&\"'")
)
VIDEOS = ["a.mp4", "left/b c.MKV", "right/b c.MKV", "-é語%20?#.webm"]


@st.composite
def boxes(draw):
    x, y, width, height = (draw(st.integers(low, 50_000)) for low in (-500, -500, 1, 1))
    return [x / 100, y / 100, (x + width) / 100, (y + height) / 100]


@st.composite
def answers(draw, undrawn):
    start, drawn = draw(st.integers(0, 36)), draw(st.lists(boxes(), min_size=1, max_size=4))
    span = {"start_frame": start, "end_frame": start + len(drawn)}
    others = {"span": span, "query": {}, "empty": {"start_frame": 0, "end_frame": 0, "boxes": []}}
    others["absent"] = {"absent": True}
    return draw(st.sampled_from([span | {"boxes": drawn}] * 2 + [others[name] for name in undrawn]))


@st.composite
def datasets(draw, undrawn):
    fps = draw(st.sampled_from([24, 25, 29.97002997002997, 3.5]))
    return [
        Record(
            id=f"{number}{draw(TEXT)}",
            video=draw(st.sampled_from(VIDEOS)),
            sentence="A" + draw(TEXT),
            split=draw(st.sampled_from(["train", "val", "test"])),
            kind=draw(st.sampled_from(["declarative", "interrogative"])),
            segment=(0, 40),
            group=draw(st.none() | TEXT),
            fps=fps,
            frame_count=40,
            width=641,
            height=359,
            **draw(answers(undrawn)),
        )
        for number in range(draw(st.integers(1, 3)))
    ]


def there_and_back(records, other):
    with tempfile.TemporaryDirectory() as scratch:
        source, middle, back = (Path(scratch, name) for name in ("a.jsonl", "b", "c.jsonl"))
        write_records(source, records)
        convert(source, "tubes", middle, other)
        convert(middle, other, back, "tubes")
        return sorted(read_records(back), key=lambda record: record.id)


@pytest.mark.parametrize("tool", ["cvat", "label-studio", "mot"])
@settings(max_examples=30)
@given(records=datasets(["span", "query", "empty", "absent"]))
def test_tools_give_back_the_same_records(tool, records):
    back = there_and_back(records, tool)
    assert [r.replace(boxes=None) for r in back] == [r.replace(boxes=None) for r in records]
    for returned, record in zip(back, records, strict=True):
        assert (returned.boxes is None) == (record.boxes is None)
        if record.boxes is not None:
            np.testing.assert_allclose(returned.boxes, record.boxes, 0, 0 if tool == "mot" else 0.5)


@settings(max_examples=30)
@given(datasets(["span"]))
def test_vidstg_gives_back_the_same_records(records):
    back = there_and_back(records, "vidstg")
    assert [r.replace(group=None, source=None) for r in back] == [
        r.replace(group=None) for r in records
    ]


@settings(max_examples=30)
@given(answers(["empty"]))
def test_a_submission_gives_back_the_same_tube(answer):
    (back,) = there_and_back([Record(id="a", video="1_a.mp4", **answer)], "hcstvg")
    assert back.span == (answer["start_frame"], answer["end_frame"])
    assert back.boxes.tolist() == answer["boxes"]


def zipped(content):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        archive.writestr("annotations.xml", content)
    return buffer.getvalue()


CARRIED = {"id": "a", "fps": 30, "width": 64, "height": 48, "segment": [0, 9]}
XML = '<?xml version="1.0" encoding="utf-8"?>' + makers.cvat_document(
    makers.cvat_box(0, inside=f'<attribute name="record">{json.dumps(CARRIED)}</attribute>'),
    makers.cvat_box(3, outside=1),
)
TASK = makers.task(makers.attempt(makers.keyframe(1, 30), makers.keyframe(3, 30), framesCount=5))
TASK["data"] |= {"record": CARRIED, "fps": 30}
SUBMITTED = {"st_frame": 1, "ed_frame": 1, "bbox": {"1": [1, 2, 3, 4]}}
# The first file of each is the source.
SOURCES = {
    "vidstg": {"val_annotations.json": [makers.relation()], "77.json": makers.box_file()},
    "hcstvg": {"test.json": {"1_a.mp4": makers.hcstvg_entry(), "2_b.mp4": SUBMITTED, "3": "A."}},
    "cvat": {"a.xml": XML.encode()},
    "cvat zip": {"a.zip": zipped(XML)},
    "label-studio": {"a.json": [TASK]},
    "mot": {
        "gt.txt": b"1,1,2,3,4,5,1,1,1\n2,1,2,3,4,5,1,1,1\n",
        "seqinfo.ini": b"[Sequence]\nname=a\nframeRate=30\nimWidth=64\n",
        "sentences.json": {"1": {"sentence": "A cat.", **CARRIED}},
    },
    "csv": {"a.csv": b'video,sentence,split\na.mp4,"A cat, grey.",val\n'},
}
ODD_VALUES = st.sampled_from(
    [
        None,
        True,
        -1,
        0,
        0.5,
        10**7,
        2**63,
        1e300,
        "",
        "x",
        "\0",
        "../" * 2000,
        [],
        {},
        [[]],
        [1],
        {"a": 1},
    ]
)
ODD_BYTES = st.binary(max_size=4) | st.sampled_from(
    [b"-", b"nan", b"9" * 30, b'"', b"\n", b",", b"<"]
)


def damaged(content, draw):
    """`content` with one run of bytes or one JSON value replaced."""
    if isinstance(content, bytes):
        start = draw(st.integers(0, len(content)))
        return content[:start] + draw(ODD_BYTES) + content[start + draw(st.integers(0, 4)) :]
    if not isinstance(content, dict | list) or not content or draw(st.integers(0, 7)) == 7:
        return draw(ODD_VALUES)
    content = copy.copy(content)
    key = draw(st.sampled_from(list(content) if isinstance(content, dict) else range(len(content))))
    content[key] = damaged(content[key], draw)
    return content


@pytest.mark.parametrize("name", SOURCES)
@settings(max_examples=80)
@given(data=st.data())
def test_damaged_files_give_sound_records_or_a_clear_error(name, data):
    files = {
        n: c if isinstance(c, bytes) else json.loads(json.dumps(c))
        for n, c in SOURCES[name].items()
    }
    victim = data.draw(st.sampled_from(list(files)))
    files[victim] = damaged(files[victim], data.draw)
    with tempfile.TemporaryDirectory() as scratch:
        for file, content in files.items():
            encoded = content if isinstance(content, bytes) else json.dumps(content).encode()
            Path(scratch, file).write_bytes(encoded)
        out = Path(scratch, "out.jsonl")
        with contextlib.suppress(StvgbertError):
            convert(Path(scratch, next(iter(files))), name.split()[0], out, "tubes")
        records = read_records(out) if out.exists() else []
    assert len({record.id for record in records}) == len(records)
    assert all(r.boxes is None or len(r.boxes) == r.end_frame - r.start_frame for r in records)
