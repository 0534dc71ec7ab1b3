from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field
from sqlalchemy import select

from sketchsearch.audit import service
from sketchsearch.audit.models import AuditEvent
from sketchsearch.gallery.models import Person
from sketchsearch.schemas import AgencyId, Line, Page, Paging, Schema, paginate
from sketchsearch.web.dependencies import Auditor, Parts

router = APIRouter(prefix="/audit", tags=["audit"])


class AuditFilter(Paging):
    person: AgencyId | None = Field(None, description="Finds erased people's entries too.")
    user: Line | None = None
    action: Line | None = None


class Event(Schema):
    id: int
    at: datetime
    user: str | None = Field(examples=["investigator"])
    address: str | None = Field(examples=["127.0.0.1"])
    action: str = Field(examples=["search"])
    outcome: service.Outcome
    person: str | None = Field(None, description="The agency's id, until the person is erased.")
    person_digest: str | None = Field(description="SHA-256 of the agency's id.")
    details: dict[str, Any] = Field(examples=[{"case": "2027-0142"}])


@router.get("", summary="List audit entries, oldest first")
def list_events(parts: Parts, _: Auditor, wanted: Annotated[AuditFilter, Query()]) -> Page[Event]:
    filters = {
        "person_digest": wanted.person and service.digest(wanted.person),
        "user": wanted.user,
        "action": wanted.action,
    }
    query = select(AuditEvent).filter_by(
        **{name: value for name, value in filters.items() if value}
    )
    with parts.database.read() as session:
        page = paginate(session, query, AuditEvent.id, wanted, Event.model_validate)
        digests = {event.person_digest for event in page.items}
        living = select(Person.digest, Person.agency_id).where(Person.digest.in_(digests))
        names = dict(session.execute(living).all())
    for event in page.items:
        event.person = names.get(event.person_digest or "")
    return page
