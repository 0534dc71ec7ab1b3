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
from sketchsearch.worker.interface import Query, Sitting, Status, Upload
from sketchsearch.worker.local import LocalWorker
from sketchsearch.worker.remote import ENCODED, FACES, RANKED, UPLOADS


def create_worker_app(settings: Settings) -> FastAPI:
    expected = f"Bearer {settings.required_worker_token()}".encode()
    database = open_database(settings)
    worker = LocalWorker(settings, database, ImageStore(settings, database))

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

    @app.post("/status", dependencies=[Depends(authenticated_body)])
    def status() -> Status:
        return worker.status()

    @app.post("/encode")
    def encode(body: Annotated[bytes, Depends(authenticated_body)]) -> Response:
        return Response(ENCODED.dump_json(worker.encode(UPLOADS.validate_json(body))))

    @app.post("/search")
    def search(body: Annotated[bytes, Depends(authenticated_body)]) -> Response:
        return Response(RANKED.dump_json(worker.search(Query.model_validate_json(body))))

    @app.post("/faces")
    def faces(body: Annotated[bytes, Depends(authenticated_body)]) -> Response:
        return Response(FACES.dump_json(worker.faces(Upload.model_validate_json(body))))

    @app.post("/draw")
    def draw(body: Annotated[bytes, Depends(authenticated_body)]) -> Response:
        return Response(worker.draw(Sitting.model_validate_json(body)).model_dump_json())

    return app
