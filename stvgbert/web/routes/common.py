"""What the routes share: the server's parts, and the shapes of requests and answers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import orjson
from fastapi import Depends, HTTPException, Request, Response
from pydantic import AfterValidator, BaseModel, Field, WithJsonSchema

from stvgbert.datasets.fields import BoxList
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.files import file_stamp
from stvgbert.limits import MAX_SENTENCE_LENGTH
from stvgbert.systems.grounder import sentence_fault
from stvgbert.video.probe import Video, probe
from stvgbert.web.label_file import LabelFile
from stvgbert.web.playback import Playback
from stvgbert.web.queues import Queues
from stvgbert.web.retraining import Retraining
from stvgbert.web.service import Service

PROBES_KEPT = 128
BOX_SCHEMA = {"type": "array", "items": {"type": "number"}, "minItems": 4, "maxItems": 4}


@dataclass(frozen=True)
class Context:
    service: Service
    labels: LabelFile
    retraining: Retraining
    queues: Queues = field(default_factory=Queues)
    playback: Playback = field(default_factory=Playback)

    def video(self, name: str) -> Video:
        if not (path := self.service.path_of(name)):
            skipped = self.service.serving.library.state.skipped.get(name)
            unknown = f"The folder has no video {name!r}. Search again for the current names."
            raise HTTPException(404, skipped or unknown)
        return _probed(path, file_stamp(path))


@lru_cache(maxsize=PROBES_KEPT)
def _probed(path: Path, _stamp: str) -> Video:
    """Probing reads the whole file, and a page of hits shows more videos than `probe` keeps."""
    return probe(path)


async def _context_of(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


def _searchable(sentence: str) -> str:
    if fault := sentence_fault(sentence):
        raise StvgbertError(fault[0].upper() + fault[1:])
    return sentence


ServerContext = Annotated[Context, Depends(_context_of)]
Sentence = Annotated[str, Field(max_length=MAX_SENTENCE_LENGTH), AfterValidator(_searchable)]


class TubeRecord(Record):
    """Frames count from 0, `end_frame` is exclusive, and each frame has a box: x1, y1, x2, y2."""

    boxes: Annotated[BoxList, WithJsonSchema({"type": "array", "items": BOX_SCHEMA})] | None = None


class Fault(BaseModel):
    detail: str = Field(description="What is wrong, and the remedy.")


def json_response(value: Any) -> Response:
    """Unlike FastAPI's own encoder, orjson takes arrays, and is quick with thousands of boxes."""
    content = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, media_type="application/json")


def records_response(records: Iterable[Record]) -> Response:
    return json_response([orjson.Fragment(record.to_json()) for record in records])
