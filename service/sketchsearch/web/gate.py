"""Stands before everything under /v1, so that no route is open by oversight."""

from starlette._utils import get_route_path
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sketchsearch import limits
from sketchsearch.accounts import service as accounts
from sketchsearch.accounts.roles import Actor
from sketchsearch.audit import service as audit
from sketchsearch.database import Database
from sketchsearch.errors import TooLarge, Unauthenticated
from sketchsearch.web.problems import problem_response

PRIVATE_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
ARCHIVE_PATH = "/v1/imports"


class Gate:
    """Checks the key and the size before the body is read, which FastAPI would do after."""

    def __init__(self, app: ASGIApp, database: Database) -> None:
        self._app, self._database = app, database

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = get_route_path(scope) if scope["type"] == "http" else ""
        if not path.startswith("/v1/"):
            await self._app(scope, receive, send)
            return

        async def send_private(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(PRIVATE_HEADERS)
            await send(message)

        request = Request(scope)
        limit = limits.ARCHIVE_BYTES if path == ARCHIVE_PATH else limits.REQUEST_BYTES
        try:
            request.state.actor = await run_in_threadpool(self._authenticate, request, path)
            if int(request.headers.get("Content-Length", 0)) > limit:
                raise TooLarge(f"The request is larger than {limit // limits.MEGABYTE:,} MB.")
        except (Unauthenticated, TooLarge) as error:
            await problem_response(error)(scope, receive, send_private)
        else:
            await RequestBodyLimitMiddleware(self._app, limit)(scope, receive, send_private)

    def _authenticate(self, request: Request, path: str) -> Actor:
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        address = request.client.host if request.client else None
        try:
            with self._database.read() as session:
                key = key.strip() if scheme.lower() == "bearer" else ""
                return accounts.authenticate(session, key=key, address=address)
        except Unauthenticated:
            record_refusal(self._database, Actor(None, address=address), request.method, path)
            raise


def record_refusal(database: Database, actor: Actor, method: str, path: str) -> None:
    parts = path.split("/")
    # An agency id stays out of the trail, which no erasure may change.
    person = "/".join(parts[3:]) if parts[2] == "people" else None
    request = f"{method} {'/v1/people' if person else path}"[:100]
    with database.write() as session:
        audit.record(
            session, actor, "access", outcome="refused", person=person or None, request=request
        )
