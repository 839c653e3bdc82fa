"""What the page shows of a video: its frames as pictures, and the tracks in them.

Frames are decoded here, by the code that the models use. A browser's own player would count them
differently, and cannot play some formats at all.
"""

from base64 import b64encode
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field, FiniteFloat

from stvgbert.errors import StvgbertError
from stvgbert.search.page import MAX_ZOOM, jpeg_bytes, thumbnail
from stvgbert.systems.zero_shot.ranking import Candidate
from stvgbert.tube import clip_boxes
from stvgbert.video.decode import picture_size, read_frames
from stvgbert.video.probe import Video
from stvgbert.web.routes.common import Sentence, ServerContext, json_response

FRAME_SIDE, CARD_SIDE = 1280, 360
MAX_FRAMES = 60
Frame = Annotated[int, Query(ge=0)]

router = APIRouter()


class Track(BaseModel):
    span: tuple[int, int] = Field(description="The frames in which it is in view.")
    window: tuple[int, int] = Field(description="The frames in which it fits the sentence.")
    score: float
    frames: list[int] = Field(description="Its steps, about ten a second.")
    boxes: list[list[float]] = Field(description="One for each step.")
    chances: list[float] = Field(description="Each step's probability of lying in the window.")


class VideoFacts(BaseModel):
    width: int
    height: int
    times: list[float] = Field(description="Each frame's start in seconds, then the video's end.")


@router.get("/video", response_model=VideoFacts)
async def video_facts(context: ServerContext, video: str) -> Response:
    """A video's size after rotation, and the time of each frame."""
    found = await context.queues.frames.run(lambda: context.video(video))
    return json_response(
        {"width": found.width, "height": found.height, "times": found.times.round(4)}
    )


@router.get("/video/frames", response_model=list[str])
async def frames(
    context: ServerContext,
    video: str,
    start: Frame,
    count: Annotated[int, Query(ge=1, le=MAX_FRAMES)] = 1,
) -> Response:
    """Consecutive frames, upright, each as a JPEG in base64."""

    def answer() -> Response:
        found = _with_frame(context.video(video), start)
        pictures = context.playback.pictures(found, start, count, picture_size(found, FRAME_SIDE))
        return json_response([b64encode(jpeg_bytes(one)).decode() for one in pictures])

    return await context.queues.frames.run(answer)


@router.get(
    "/video/thumbnail", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}
)
async def video_thumbnail(
    context: ServerContext,
    video: str,
    frame: Frame,
    box: Annotated[list[FiniteFloat], Query(min_length=4, max_length=4)],
) -> Response:
    """One frame with a box drawn on it. A small box is shown close up."""

    def answer() -> Response:
        found = _with_frame(context.video(video), frame)
        inside = clip_boxes(np.array(box), found.width, found.height).reshape(2, 2)
        corners = np.sort(inside, axis=0) / (found.width, found.height)
        [(_, picture)] = read_frames(found, [frame], picture_size(found, MAX_ZOOM * CARD_SIDE))
        shown = thumbnail(picture, corners, picture_size(found, CARD_SIDE), MAX_ZOOM / 2)
        return Response(jpeg_bytes(shown), media_type="image/jpeg")

    return await context.queues.pictures.run(answer)


@router.get("/video/tracks", response_model=list[Track])
async def tracks(
    context: ServerContext, video: str, sentence: Sentence, start: Frame, end: Frame
) -> Response:
    """The tracks in view in frames [start, end), as the model judges them, best first."""

    def answer() -> Response:
        found, library = _with_frame(context.video(video), start), context.service.current().library
        judged = library.candidates(video, sentence, (start, min(end, found.frame_count)))
        return json_response([_track(candidate, found) for candidate in judged])

    return await context.queues.search.run(answer)


def _with_frame(video: Video, frame: int) -> Video:
    if frame >= video.frame_count:
        raise StvgbertError(f"{video.path} has only {video.frame_count} frames, counted from 0.")
    return video


def _track(candidate: Candidate, video: Video) -> dict[str, Any]:
    return {
        "span": candidate.track.span,
        "window": candidate.span,
        "score": round(candidate.score, 4),
        "frames": candidate.track.frames.tolist(),
        "boxes": (candidate.boxes * np.tile([video.width, video.height], 2)).round(2).tolist(),
        "chances": candidate.chances.round(3).tolist(),
    }
