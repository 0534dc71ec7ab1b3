import uuid
from typing import Annotated

from fastapi import APIRouter, File, Form, Query, Response, UploadFile
from sqlalchemy import select

from sketchsearch import limits
from sketchsearch.audit import service as audit
from sketchsearch.errors import NotFound
from sketchsearch.schemas import Line, Page, Paging, paginate
from sketchsearch.searches import models, service
from sketchsearch.searches.schemas import Search, SearchSummary
from sketchsearch.web.dependencies import Investigator, Parts, read_upload
from sketchsearch.web.responses import PICTURE, original

router = APIRouter(prefix="/searches", tags=["searches"])


@router.post("", status_code=201, summary="Search the gallery with a sketch")
def create_search(
    parts: Parts,
    actor: Investigator,
    sketch: Annotated[
        list[UploadFile],
        File(
            max_length=limits.SKETCHES_PER_SEARCH, description="One or more sketches of one person."
        ),
    ],
    case: Annotated[
        Line, Form(description="The case that justifies the search.", examples=["2027-0142"])
    ],
    k: Annotated[int, Form(ge=1, le=limits.CANDIDATES, description="How many people.")] = 50,
) -> Search:
    sketches = [read_upload(each) for each in sketch]
    return Search.of(service.run_search(parts, actor, sketches=sketches, case=case, k=k))


@router.get("", summary="List your own searches")
def list_searches(
    parts: Parts, actor: Investigator, paging: Annotated[Paging, Query()]
) -> Page[SearchSummary]:
    own = select(models.Search).where(models.Search.user == actor.name)
    with parts.database.read() as session:
        return paginate(session, own, models.Search.number, paging, SearchSummary.model_validate)


@router.get("/{search_id}", summary="Read a search as it was run")
def read_search(parts: Parts, actor: Investigator, search_id: uuid.UUID) -> Search:
    with parts.database.write() as session:
        search = service.own_search(session, actor, search_id)
        audit.record(session, actor, "view-search", search=str(search_id), case=search.case)
        return Search.of(search)


@router.get("/{search_id}/sketches/{position}", summary="Fetch a sketch as it was sent", **PICTURE)
def read_sketch(parts: Parts, actor: Investigator, search_id: uuid.UUID, position: int) -> Response:
    with parts.database.read() as session:
        sketches = service.own_search(session, actor, search_id).sketches
    if not 1 <= position <= len(sketches):
        raise NotFound("The search has no such sketch.")
    return original(
        parts.store.read(sketches[position - 1].file), sketches[position - 1].media_type
    )
