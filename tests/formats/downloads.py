"""Tiny benchmarks, laid out as they are downloaded."""

from stvgbert.files import write_json
from tests.factories import make_video

FRAMES = 20


def unpack_vidstg(data):
    for split, numbers in {"train": [1, 2], "val": [3], "test": [4]}.items():
        entries = []
        for number in numbers:
            vid = str(1000 + number)
            make_video(data / f"video/0001/{vid}.mp4", FRAMES, shade=40 * number)
            box = {"tid": 0, "bbox": {"xmin": 5, "ymin": 6, "xmax": 30, "ymax": 40}}
            vidor = {"video_path": f"0001/{vid}.mp4", "trajectories": [[box]] * FRAMES}
            part = "validation" if split == "test" else "training"
            write_json(data / f"vidor/{part}/0001/{vid}.json", vidor)
            entries.append(
                {"vid": vid, "fps": 10, "frame_count": FRAMES, "width": 64, "height": 48}
                | {"used_segment": {"begin_fid": 6, "end_fid": 17}}
                | {"temporal_gt": {"begin_fid": 8, "end_fid": 14}}
                | {"captions": [{"description": "a man waves.", "target_id": 0}]}
                | {"questions": [{"description": "who waves?", "target_id": 0}]}
            )
        write_json(data / f"annotations/{split}_annotations.json", entries)


def unpack_hcstvg_2(data):
    names = [f"{number}_film-{number}_x.mp4" for number in range(5)]
    for number, name in enumerate(names):
        make_video(data / f"video_parts/{number}/{name}", FRAMES, shade=40 * number)
    label = {"English": "The man waves.", "st_frame": 9, "ed_frame": 14, "img_num": FRAMES}
    label |= {"img_size": [48, 64, 3], "bbox": [[5, 6, 25, 34]] * 6}
    write_json(data / "train_v2.json", dict.fromkeys(names[:3], label))
    write_json(data / "val_v2.json", {names[3]: label})
    write_json(data / "query_v2.json", {names[4]: "The woman bows."})
