from typing import Annotated

from fastapi import APIRouter, Query
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from sketchsearch.accounts.roles import Actor
from sketchsearch.audit import service as audit
from sketchsearch.cases import models, service
from sketchsearch.cases.schemas import Case, CaseChanges, NewCase
from sketchsearch.errors import NotFound
from sketchsearch.paging import Page, Paging, paginate
from sketchsearch.searches import models as searches
from sketchsearch.searches.schemas import Alert, Named
from sketchsearch.searches.service import disclose_name, record_use
from sketchsearch.web.dependencies import Investigator, Parts, PathId

router = APIRouter(prefix="/cases", tags=["cases"])


@router.post("", status_code=201, summary="Open a case")
def open_case(parts: Parts, actor: Investigator, case: NewCase) -> Case:
    with parts.database.write() as session:
        return Case.model_validate(service.open_case(session, actor, **dict(case)))


@router.get("", summary="List your cases, newest first")
def list_cases(parts: Parts, actor: Investigator, paging: Annotated[Paging, Query()]) -> Page[Case]:
    own = select(models.Case).where(models.Case.id.in_(service.cases_of(actor)))
    with parts.database.read() as session:
        return paginate(
            session,
            own,
            models.Case.id,
            paging,
            lambda case: _shown(session, case),
            descending=True,
        )


@router.get("/{case_id}", summary="Read a case")
def read_case(parts: Parts, actor: Investigator, case_id: PathId) -> Case:
    with parts.database.write() as session:
        case = service.get_case(session, actor, case_id)
        audit.record(session, actor, "view-case", case=case.reference)
        return _shown(session, case)


@router.patch("/{case_id}", summary="Change a case's purpose or members, or close it")
def change_case(parts: Parts, actor: Investigator, case_id: PathId, changes: CaseChanges) -> Case:
    with parts.database.write() as session:
        return _shown(session, service.change_case(session, actor, case_id, changes))


@router.get("/{case_id}/alerts", summary="List the new people that open searches have turned up")
def list_alerts(
    parts: Parts, actor: Investigator, case_id: PathId, paging: Annotated[Paging, Query()]
) -> Page[Alert]:
    alerts = select(searches.Alert).join(searches.Search).where(searches.Search.case_id == case_id)
    with parts.database.read() as session:
        service.get_case(session, actor, case_id)
        return paginate(session, alerts, searches.Alert.id, paging, Alert.of, descending=True)


@router.post("/{case_id}/alerts/{alert_id}/seen", status_code=204, summary="Mark an alert as seen")
def acknowledge_alert(parts: Parts, actor: Investigator, case_id: PathId, alert_id: PathId) -> None:
    with parts.database.write() as session:
        alert = _alert(session, actor, case_id, alert_id)
        alert.seen = True
        record_use(session, actor, "see-alert", alert.search, photo=alert.photo_id)


@router.post("/{case_id}/alerts/{alert_id}/name", summary="Ask for the name, which is audited")
def show_name(parts: Parts, actor: Investigator, case_id: PathId, alert_id: PathId) -> Named:
    with parts.database.write() as session:
        alert = _alert(session, actor, case_id, alert_id)
        return disclose_name(session, actor, alert.search, alert.photo)


def _alert(session: Session, actor: Actor, case_id: int, alert_id: int) -> searches.Alert:
    case, alert = service.get_case(session, actor, case_id), session.get(searches.Alert, alert_id)
    if alert is None or alert.search.case_id != case.id:
        raise NotFound("The case has no such alert.")
    return alert


def _shown(session: Session, case: models.Case) -> Case:
    unseen = (
        select(func.count(searches.Alert.id))
        .join(searches.Search)
        .where(searches.Search.case_id == case.id, ~searches.Alert.seen)
    )
    return Case.model_validate(case).model_copy(update={"new_alerts": session.scalar(unseen)})
