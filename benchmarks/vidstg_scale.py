"""Convert and check a generated set of the shape and size of VidSTG."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from benchmarks.measure import PROGRAM, process, show

# As in VidSTG's validation file: 15 sentences and 7 objects a video, and means of about 1,200
# frames a video and 280 a tube.
SENTENCES_PER_RELATION = 2
RELATIONS_PER_VIDEO = 7
OBJECTS = 7
FRAME_COUNTS = range(300, 2101, 100)
TUBE_FRAMES = (30, 560)
# The first objects are in view throughout, and are the targets; the rest, for a third of a video.
TARGETS = 4
WIDTH, HEIGHT = 640, 360
CHECK = """
import sys
from pathlib import Path
from stvgbert.datasets.records import scan_records
from stvgbert.datasets.validation import check_records
problems = check_records(scan_records(Path(sys.argv[1])))
sys.exit(f"{len(problems)} problems, such as {problems[0]}" if problems else 0)
"""


def trajectories(frame_count: int, random: np.random.Generator) -> bytes:
    corners = random.integers(0, 150, (frame_count, OBJECTS, 2)).tolist()
    return orjson.dumps(
        [
            [
                {
                    "tid": tid,
                    "bbox": {"xmin": x, "ymin": y, "xmax": x + 120, "ymax": y + 200},
                    "generated": 1,
                    "tracker": "linear",
                }
                for tid, (x, y) in enumerate(objects)
                if tid < TARGETS or frame < frame_count // 3
            ]
            for frame, objects in enumerate(corners)
        ]
    )


def relation(vid: str, frame_count: int, random: np.random.Generator) -> dict[str, Any]:
    length = min(int(random.integers(*TUBE_FRAMES)), frame_count)
    start = int(random.integers(frame_count - length + 1))
    caption, question = random.integers(TARGETS, size=SENTENCES_PER_RELATION).tolist()
    return {
        "vid": vid,
        "fps": 29.97,
        "frame_count": frame_count,
        "width": WIDTH,
        "height": HEIGHT,
        "subject/objects": [{"tid": tid, "category": "adult"} for tid in range(OBJECTS)],
        "used_segment": {"begin_fid": 0, "end_fid": frame_count - 1},
        "temporal_gt": {"begin_fid": start, "end_fid": start + length},
        "captions": [{"description": "an adult in grey lifts a kettle.", "target_id": caption}],
        "questions": [{"description": "what does the adult in grey lift?", "target_id": question}],
    }


def generate(root: Path, sentences: int) -> None:
    """Each video has its own box file; videos of one length share their boxes' values."""
    random = np.random.default_rng(0)
    boxes = {count: orjson.Fragment(trajectories(count, random)) for count in FRAME_COUNTS}
    relations = sentences // SENTENCES_PER_RELATION
    entries: dict[str, list[dict[str, Any]]] = {"train": [], "val": [], "test": []}
    for number, first in enumerate(range(0, relations, RELATIONS_PER_VIDEO)):
        vid, frame_count = str(10**9 + number), int(random.choice(FRAME_COUNTS))
        split = {8: "val", 9: "test"}.get(number % 10, "train")
        count = min(RELATIONS_PER_VIDEO, relations - first)
        entries[split] += [relation(vid, frame_count, random) for _ in range(count)]
        folder = root / ("validation" if split == "test" else "training") / f"{number // 100:04d}"
        folder.mkdir(parents=True, exist_ok=True)
        content = {"video_path": f"{folder.name}/{vid}.mp4", "trajectories": boxes[frame_count]}
        (folder / f"{vid}.json").write_bytes(orjson.dumps(content))
    for split, listed in entries.items():
        shuffled = [listed[index] for index in random.permutation(len(listed))]
        (root / f"{split}_annotations.json").write_bytes(orjson.dumps(shuffled))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", type=int, default=100_000)
    sentences = parser.parse_args().sentences
    with tempfile.TemporaryDirectory() as scratch:
        root, out = Path(scratch, "vidstg"), Path(scratch, "annotations.jsonl")
        generate(root, sentences)
        formats = "--from", "vidstg", "--to", "tubes"
        convert = process(*PROGRAM, "convert", root, *formats, "--out", out)
        with out.open("rb") as file:
            records = sum(1 for _ in file)
        result = {
            "records": records,
            "input_gb": round(sum(p.stat().st_size for p in root.rglob("*.json")) / 1e9, 2),
            "convert": convert,
            "check": process(sys.executable, "-c", CHECK, out),
        }
    show(result)


if __name__ == "__main__":
    main()
