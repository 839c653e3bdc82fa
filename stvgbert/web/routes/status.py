"""The server's state, retraining, and signing in."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from stvgbert import __version__
from stvgbert.web.guard import COOKIE, token_of
from stvgbert.web.retraining import RetrainStatus
from stvgbert.web.routes.common import ServerContext

MAX_LISTED = 50

router = APIRouter()


class ModelStatus(BaseModel):
    name: str | None = Field(description="What grounds, as its answers name it.")
    search: str | None = Field(description="What searches: zero-shot, if the model is a network.")
    min_score: float = Field(description="Below this, the model that searches turns a tube down.")
    pinned: bool = Field(description="Whether --model chose it, so that promotions do not apply.")


class IndexStatus(BaseModel):
    state: Literal["scanning", "indexing", "current"]
    ready: int
    waiting: int
    revision: str = Field(description="Changes with the videos that can be searched.")
    activity: str = Field(description="The progress of the video in hand.")
    skipped: int
    reasons: list[str] = Field(description=f"Why videos were skipped, for up to {MAX_LISTED}.")


class LabelStatus(BaseModel):
    count: int = Field(description="Labels: tubes, spans and absences.")
    videos: int = Field(description="How many videos those are of.")
    rejected: int = Field(description="Tubes that were marked wrong.")
    missing: list[str] = Field(
        description=f"Up to {MAX_LISTED} videos that records name, and the folder lacks."
    )
    unreadable: int = Field(description="Lines that are no records. They are left as they are.")


class Health(BaseModel):
    version: str
    folder: str
    model: ModelStatus
    index: IndexStatus
    retrain: RetrainStatus
    problems: list[str] = Field(description="What keeps the model or the index from being current.")


@router.get("/health")
def health(context: ServerContext) -> Health:
    """The model in service, and the progress of indexing and retraining. It is never queued."""
    # In this order, a run that is reported as finished has had its model put in service.
    retrain, service = context.retraining.status(), context.service
    serving, has_scanned = service.current(), service.has_scanned
    searcher, state = serving.library.grounder, serving.library.state
    folder, root = service.folder.resolve(), service.root
    # Every project's folder is called `data`, so the project's name comes with it.
    named_from = root if root and folder.is_relative_to(root) else folder
    return Health(
        version=__version__,
        folder=folder.relative_to(named_from.parent).as_posix().encode(errors="replace").decode(),
        model=ModelStatus(
            name=serving.grounder.name,
            search=searcher.name,
            min_score=searcher.min_score,
            pinned=service.model is not None,
        ),
        index=IndexStatus(
            state="indexing" if state.waiting else "current" if has_scanned else "scanning",
            ready=len(state.ready),
            waiting=len(state.waiting),
            revision=state.revision(),
            activity=serving.upkeep.activity,
            skipped=len(state.skipped),
            reasons=list(state.skipped.values())[:MAX_LISTED],
        ),
        retrain=retrain,
        problems=list(service.problems.values()),
    )


@router.get("/label-counts")
async def label_counts(context: ServerContext) -> LabelStatus:
    """How much the folder's annotations.jsonl holds."""

    def answer() -> LabelStatus:
        lines = context.labels.lines()
        records = [line.record for line in lines if line.record]
        videos = [record.video for record in records if record.is_label]
        named, folder = {record.video for record in records}, context.service.folder
        return LabelStatus(
            count=len(videos),
            videos=len(set(videos)),
            rejected=sum(bool(record.rejected) for record in records),
            missing=sorted(one for one in named if not (folder / one).is_file())[:MAX_LISTED],
            unreadable=sum(not line.record and not line.text.isspace() for line in lines),
        )

    return await context.queues.labels.run(answer)


@router.post("/retrain", status_code=202)
def retrain(context: ServerContext) -> RetrainStatus:
    """Start the project's `retrain` flow. `health` follows it, and gives its decision."""
    return context.retraining.start()


@router.post("/session", status_code=204)
async def sign_in(request: Request, response: Response) -> None:
    """Put the token in a cookie, since a browser sends no header with its requests for pictures."""
    is_secure = request.url.scheme == "https"
    response.set_cookie(
        COOKIE, token_of(request), secure=is_secure, httponly=True, samesite="strict"
    )
