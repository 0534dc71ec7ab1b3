"""The worker's internal endpoint, for the API alone."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Annotated

from fastapi import Depends, FastAPI, Request, Response

from sketchsearch.database import open_database
from sketchsearch.errors import Unauthenticated
from sketchsearch.gallery.store import ImageStore
from sketchsearch.settings import Settings
from sketchsearch.web.problems import install_problem_handlers
from sketchsearch.worker.interface import Worker
from sketchsearch.worker.remote import CALLS, Call


def create_worker_app(settings: Settings) -> FastAPI:
    # Imported here so that a cluster's front, which uses `serving`, loads no torch.
    from sketchsearch.worker.local import LocalWorker

    token, database = settings.required_worker_token(), open_database(settings)
    return serving(LocalWorker(settings, database, ImageStore(settings, database)), token)


def serving(worker: Worker, token: str) -> FastAPI:
    expected = f"Bearer {token}".encode()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with closing(worker):
            yield

    async def authenticated_body(request: Request) -> bytes:
        if not secrets.compare_digest(request.headers.get("Authorization", "").encode(), expected):
            raise Unauthenticated("The worker token is missing or wrong.")
        return await request.body()

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    install_problem_handlers(app)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    def add_route(name: str, call: Call) -> None:
        @app.post(f"/{name}")
        def answer(body: Annotated[bytes, Depends(authenticated_body)]) -> Response:
            result = getattr(worker, name)(*call.arguments.validate_json(body))
            return Response(call.answer.dump_json(result))

    for name, call in CALLS.items():
        add_route(name, call)
    return app
