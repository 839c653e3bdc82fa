"""The FastAPI application: its routes, its page, and what becomes of errors."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer

from stvgbert import __version__
from stvgbert.datasets.records import ANNOTATIONS
from stvgbert.errors import StvgbertError
from stvgbert.web.access import Access
from stvgbert.web.guard import Guard
from stvgbert.web.label_file import Conflict, LabelFile
from stvgbert.web.retraining import Retraining
from stvgbert.web.routes import answers, labels, status, videos
from stvgbert.web.routes.common import Context, Fault
from stvgbert.web.service import Service
from stvgbert.web.shared_file import FileBusy

PAGE = Path(__file__).with_name("page")
REPORT_STYLE = Path(__file__).parents[1] / "reports" / "templates" / "page.css"
MEDIA_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript"}
"""Stated here, since the system's own table may call a script plain text."""


def create_app(service: Service, access: Access) -> FastAPI:
    label_file = LabelFile(
        service.folder / ANNOTATIONS, lambda: service.serving.library.index.lock("labels")
    )
    context = Context(service, label_file, Retraining(service.folder, service.root))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.running():
            warming = asyncio.create_task(context.queues.search.run(service.warm_up))
            yield
            warming.cancel()

    app = FastAPI(
        title="stvgbert",
        version=__version__,
        description="Search a folder of videos, ground sentences, and keep labels.",
        # FastAPI's two pages of documentation load their scripts from the network.
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": Fault}, "5XX": {"model": Fault}},
    )
    app.state.context = context
    app.add_middleware(Guard, access=access)
    # The guard checks the token. This only puts it in the API's description.
    described = [Depends(HTTPBearer(auto_error=False))] if access.token else []
    for module in (answers, labels, videos, status):
        app.include_router(module.router, prefix="/api", dependencies=described)
    for kind in (RequestValidationError, StvgbertError, OSError):
        app.add_exception_handler(kind, _fault_response)

    files = {path.name: path for path in (*PAGE.iterdir(), REPORT_STYLE)}

    @app.get("/", include_in_schema=False)
    @app.get("/page/{name}", include_in_schema=False)
    async def page_file(name: str = "index.html") -> FileResponse:
        if name not in files:
            raise HTTPException(404)
        return FileResponse(files[name], media_type=MEDIA_TYPES.get(files[name].suffix))

    return app


def _fault_response(_: Request, error: Exception) -> Response:
    match error:
        case RequestValidationError():
            faults = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
            return JSONResponse({"detail": "; ".join(faults)}, 422)
        case FileBusy():
            return JSONResponse({"detail": str(error)}, 503, {"Retry-After": "1"})
        case OSError():
            where = f"{error.filename}: " if error.filename else ""
            message = f"{where}{error.strerror or error}. Put that right and try again."
            return JSONResponse({"detail": message}, 500)
    return JSONResponse({"detail": str(error)}, 409 if isinstance(error, Conflict) else 422)
