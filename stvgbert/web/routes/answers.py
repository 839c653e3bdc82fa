"""Searching the library, and grounding sentences in one video."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import av
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import ClientDisconnect

from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.search.library import hit_id
from stvgbert.systems.grounder import Grounder
from stvgbert.systems.predict import prediction
from stvgbert.video.container import LENIENT_TAGS
from stvgbert.video.probe import Video, VideoError, probe
from stvgbert.web.queues import try_later
from stvgbert.web.routes.common import Sentence, ServerContext, TubeRecord, records_response

MAX_TOP, MAX_SENTENCES = 500, 32
UPLOAD = "upload"
"""The `video` of the answers for an uploaded one."""
UPLOAD_FORMATS = "asf,avi,dv,flv,h264,hevc,matroska,mov,mpeg,mpegts,mxf,ogg"
"""FFmpeg's names. It also reads playlists, with which an upload could name the server's files."""
VIDEO_BODY = {"content": {"application/octet-stream": {"schema": {"format": "binary"}}}}

Top = Annotated[int, Field(ge=1, le=MAX_TOP, description="The most tubes for a sentence.")]
MinScore = Annotated[
    float | None, Field(ge=0, le=1, description="The default is the model's own, in `health`.")
]
Sentences = Annotated[list[Sentence], Field(min_length=1, max_length=MAX_SENTENCES)]

router = APIRouter()


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    top: Top = 1
    min_score: MinScore = None


class Search(Options):
    sentence: Sentence
    top: Top = 10


class Grounding(Options):
    video: str = Field(description="Its path within the served folder, with forward slashes.")
    sentences: Sentences


class UploadGrounding(Options):
    sentence: Sentences = Field(description="Repeat it for several sentences.")


@router.get("/search", response_model=list[TubeRecord])
async def search(context: ServerContext, asked: Annotated[Search, Query()]) -> Response:
    """The best tubes in the videos that are indexed by now, best first.

    The headers `Videos-Searched` and `Videos-Waiting` count those videos, and the others.
    `Videos-Revision` is the index's `revision` in `health`, as it was for this search.
    """

    def answer() -> Response:
        library = context.service.current().library
        if not (state := library.state).ready:
            # An empty list would be mistaken for "nothing matches".
            if state.waiting or not context.service.has_scanned:
                raise try_later(503, "No video is indexed yet. Try again in a moment.")
            library.require_videos()
        hits = library.search(asked.sentence, asked.top, asked.min_score, wait=False)
        response = records_response(hit.record() for hit in hits)
        response.headers["Videos-Searched"] = str(len(state.ready))
        response.headers["Videos-Waiting"] = str(len(state.waiting))
        response.headers["Videos-Revision"] = state.revision()
        return response

    return await context.queues.search.run(answer)


@router.post("/ground", response_model=list[TubeRecord])
async def ground(context: ServerContext, asked: Grounding) -> Response:
    """Each sentence's best tubes in one of the library's videos, or else the empty answer."""

    def answer() -> Response:
        grounder, video = context.service.grounder_for(is_upload=False), context.video(asked.video)
        return _grounded(grounder, video, asked.video, asked.sentences, asked)

    return await context.queues.ground.run(answer)


@router.post(
    "/ground/upload", response_model=list[TubeRecord], openapi_extra={"requestBody": VIDEO_BODY}
)
async def ground_upload(
    context: ServerContext, request: Request, asked: Annotated[UploadGrounding, Query()]
) -> Response:
    """The same for a video that is sent as the request's body. Nothing of it is kept."""
    # The place is taken first, so that the queue also bounds the disk that uploads fill.
    with context.queues.ground.place(), TemporaryDirectory(prefix="stvgbert-") as scratch:
        with (path := Path(scratch, UPLOAD)).open("wb") as file:
            try:
                async for chunk in request.stream():
                    file.write(chunk)
            except ClientDisconnect:
                raise StvgbertError("The upload broke off. Send it again.") from None

        def answer() -> Response:
            _require_video_file(path)
            grounder = context.service.grounder_for(is_upload=True)
            try:
                return _grounded(grounder, probe(path), UPLOAD, asked.sentence, asked)
            except VideoError as error:
                raise VideoError(str(error).replace(str(path), "The upload")) from None

        return await context.queues.ground.in_turn(answer)


def _require_video_file(path: Path) -> None:
    try:
        av.open(
            str(path), "r", options={"format_whitelist": UPLOAD_FORMATS}, **LENIENT_TAGS
        ).close()
    except av.FFmpegError:
        raise VideoError(
            "The upload is no video in a known format. Send the file's bytes as the request's "
            "body, not as a form: `curl --data-binary @clip.mp4`."
        ) from None


def _grounded(
    grounder: Grounder, video: Video, name: str, sentences: list[str], options: Options
) -> Response:
    ranked = grounder.rank(video.path, sentences, options.top, options.min_score)
    return records_response(
        prediction(Record(id=hit_id(name, text, tube), video=name, sentence=text), tube, video)
        for text, tubes in zip(sentences, ranked, strict=True)
        for tube in tubes
    )
