"""Small files in each format."""

import json

from stvgbert.datasets.records import Record


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def record(**fields):
    facts = {"fps": 30, "frame_count": 10, "width": 64, "height": 48}
    answer = {"start_frame": 2, "end_frame": 4, "boxes": [[1, 2, 11, 22], [2, 3, 12.5, 23]]}
    names = {"id": "one", "video": "videos/hall.mp4", "sentence": "A cat sits."}
    return Record(**names | facts | answer | fields)


def relation(vid="77", span=(1, 3), **fields):
    return {
        "vid": vid,
        "fps": 30,
        "frame_count": 4,
        "width": 64,
        "height": 48,
        "used_segment": {"begin_fid": 1, "end_fid": 3},
        "temporal_gt": {"begin_fid": span[0], "end_fid": span[1]},
        "captions": [{"description": "a cat sits.", "target_id": 5}],
        "questions": [{"description": "what does the cat watch?", "target_id": 0}],
        **fields,
    }


def box_file(vid="77"):
    """Object `tid` has the box [tid, frame, 20, 30], and the two swap places on each frame."""
    frames = [
        [
            {"tid": tid, "bbox": {"xmin": tid, "ymin": frame, "xmax": 20, "ymax": 30}}
            for tid in ((0, 5) if frame % 2 else (5, 0))
        ]
        for frame in range(4)
    ]
    return {"video_path": f"0003/{vid}.mp4", "trajectories": frames}


def hcstvg_entry(**fields):
    boxes = [[1, 2, 10, 20], [2, 3, 10, 20]]
    facts = {"img_num": 500, "width": 64, "height": 48}
    return {"caption": "A man waves.", "st_frame": 3, "bbox": boxes, **facts, **fields}


def cvat_box(frame, left=0, outside=0, more="", inside=""):
    sides = f'xtl="{left}" ytl="0" xbr="{left + 10}" ybr="20"'
    return f'<box frame="{frame}" outside="{outside}" {sides} {more}>{inside}</box>'


def cvat_document(*boxes, meta=""):
    return f"<annotations><meta>{meta}</meta><track>{''.join(boxes)}</track></annotations>"


def keyframe(frame, rate=24, **fields):
    box = {"x": 0, "y": 0, "width": 50, "height": 50}
    return {"frame": frame, "time": frame / rate, "enabled": True, **box, **fields}


def attempt(*keyframes, **value):
    return {"result": [{"type": "videorectangle", "value": {"sequence": keyframes, **value}}]}


def task(*annotations, video="/data/upload/3/0a1b2c3d-my_hall.mp4"):
    return {"data": {"video": video, "sentence": "A cat sits."}, "annotations": annotations}
