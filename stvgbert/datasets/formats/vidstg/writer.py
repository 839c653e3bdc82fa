"""Records in the layout of VidSTG and VidOR."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from stvgbert.datasets.dataset import by_video
from stvgbert.datasets.formats.context import (
    Context,
    malformed,
)
from stvgbert.datasets.formats.exporting import file_name, new_folder, require_facts, tube_of
from stvgbert.datasets.formats.videos import FACTS
from stvgbert.datasets.formats.vidstg.reader import KINDS, VIDOR_FOLDERS
from stvgbert.datasets.formats.vidstg.vidor import trajectories_of
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.limits import MAX_LISTED_FRAMES


def write(records: Iterable[Record], out: Path, context: Context) -> None:
    """A folder in the benchmark's layout, in which each sentence has an object of its own."""
    entries: dict[str, list[dict[str, Any]]] = {}
    with new_folder(out) as folder:
        for video, on_video in by_video(records).items():
            vid, tubes, parts = file_name(video), {}, set()
            facts = require_facts(on_video[0], FACTS, context)
            for tid, record in enumerate(on_video):
                if record.span in (None, (0, 0)):
                    context.note("Records left out, since VidSTG needs a span", record.id)
                    continue
                if max(facts["frame_count"], record.end_frame or 0) > MAX_LISTED_FRAMES:
                    fault = f"VidSTG lists every frame, so a video may have {MAX_LISTED_FRAMES:,}"
                    raise malformed(f"Record {record.id!r}", f"{fault} at most")
                if tube := tube_of(record):
                    tubes[tid] = tube
                split = record.split or "test"
                parts.add(VIDOR_FOLDERS[split])
                entries.setdefault(split, []).append({"vid": vid} | _entry(record, tid, facts))
            content = {"video_id": vid, "video_path": video, **facts}
            content["subject/objects"] = [{"tid": tid, "category": "target"} for tid in tubes]
            content["trajectories"] = trajectories_of(tubes, facts["frame_count"])
            for part in parts:
                path = folder / "vidor" / part / "0000" / f"{vid}.json"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(orjson.dumps(content))
        for name, listed in entries.items():
            (folder / f"{name}_annotations.json").write_bytes(orjson.dumps(listed))
        if not entries:
            raise StvgbertError("No record has a span. Run `stvgbert predict` on the queries.")


def _entry(record: Record, tid: int, facts: dict[str, Any]) -> dict[str, Any]:
    start, end = record.segment or (0, facts["frame_count"])
    sentence = {"description": record.sentence, "target_id": tid, "id": record.id}
    return {
        **facts,
        "used_segment": {"begin_fid": start, "end_fid": end - 1},
        "temporal_gt": {"begin_fid": record.start_frame, "end_fid": record.end_frame},
        **{k: [sentence] * (kind == (record.kind or "declarative")) for k, kind in KINDS.items()},
    }
