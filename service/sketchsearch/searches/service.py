import hashlib
import uuid
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session, joinedload, selectinload

from sketchmodel.images import media_type
from sketchsearch.accounts.roles import Actor
from sketchsearch.audit import service as audit
from sketchsearch.cases import service as cases
from sketchsearch.cases.models import Case
from sketchsearch.context import Context
from sketchsearch.errors import NotFound, Unavailable
from sketchsearch.gallery.models import Photo
from sketchsearch.searches.filters import Filters
from sketchsearch.searches.models import Candidate, Search, Sketch
from sketchsearch.searches.schemas import Named
from sketchsearch.searches.standing import DEPTH, standings
from sketchsearch.worker.interface import Query, Ranking, Upload

ATTEMPTS = 5


@dataclass(frozen=True)
class Request:
    sketches: list[Upload]
    case: str
    # Used if the search opens the case.
    purpose: str | None
    filters: Filters
    k: int


class _Overtaken(Exception):
    """A photo in the ranking was erased before the search could be saved."""


def run_search(context: Context, actor: Actor, request: Request) -> Search:
    with context.courtesy.searching():
        return _search_until_saved(context, actor, request)


def _search_until_saved(context: Context, actor: Actor, request: Request) -> Search:
    for _ in range(ATTEMPTS):
        with context.database.read() as session:
            _existing_case(session, actor, request.case)
            last_photo_id = newest_photo_id(session)
        try:
            return _save(context, actor, request, _rank(context, actor, request), last_photo_id)
        except _Overtaken:
            continue
    raise Unavailable("The gallery kept changing during the search. Run it again.")


def newest_photo_id(session: Session) -> int:
    return session.scalar(select(func.max(Photo.id))) or 0


def get_search(session: Session, actor: Actor, search_id: uuid.UUID) -> Search:
    people = selectinload(Search.candidates).joinedload(Candidate.photo).joinedload(Photo.person)
    search = session.scalar(select(Search).where(Search.id == search_id).options(people))
    if search is None:
        raise NotFound("There is no such search.")
    cases.require_member(actor, search.case)
    return search


def get_candidate(search: Search, rank: int) -> tuple[Candidate, Photo]:
    if not 1 <= rank <= len(search.candidates):
        raise NotFound("The search has no candidate of that rank.")
    candidate = search.candidates[rank - 1]
    if candidate.photo is None:
        raise NotFound("That candidate has been erased.")
    return candidate, candidate.photo


def record_use(session: Session, actor: Actor, action: str, search: Search, **details: Any) -> None:
    audit.record(
        session, actor, action, case=search.case.reference, search=str(search.id), **details
    )


def disclose_name(session: Session, actor: Actor, search: Search, photo: Photo) -> Named:
    record_use(session, actor, "show-name", search, person=photo.person.agency_id)
    return Named(person=photo.person.agency_id, name=photo.person.name)


def _existing_case(session: Session, actor: Actor, reference: str) -> Case | None:
    if case := cases.find_case(session, reference):
        cases.require_member(actor, case)
        cases.require_open(case)
    return case


def _rank(context: Context, actor: Actor, request: Request) -> Ranking:
    answer = context.worker.search(
        Query(sketches=request.sketches, k=max(request.k, DEPTH), filters=request.filters)
    )
    if isinstance(answer, Ranking):
        return answer
    position, rejection = next((n, each) for n, each in enumerate(answer, 1) if each)
    with context.database.write() as session:
        audit.record(
            session, actor, "search", outcome="failed", case=request.case, cause=rejection.code
        )
    raise rejection.as_error(f"Sketch {position}: " if len(request.sketches) > 1 else "")


def _save(
    context: Context, actor: Actor, request: Request, ranking: Ranking, last_photo_id: int
) -> Search:
    sketches = [
        Sketch(
            position=position,
            sha256=hashlib.sha256(upload.content).hexdigest(),
            media_type=media_type(upload.content),
            eyes=upload.eyes and list(upload.eyes),
            placement=list(placement),
        )
        for position, (upload, placement) in enumerate(
            zip(request.sketches, ranking.placements, strict=True), 1
        )
    ]
    hits = ranking.hits[: request.k]
    found = (
        select(Photo)
        .where(Photo.id.in_(hit.photo_id for hit in hits))
        .options(joinedload(Photo.person))
    )
    with context.store.adding([upload.content for upload in request.sketches]) as (session, files):
        photos = {photo.id: photo for photo in session.scalars(found)}
        if len(photos) < len(hits):
            raise _Overtaken
        for sketch, file in zip(sketches, files, strict=True):
            sketch.file = file
        case = _existing_case(session, actor, request.case) or cases.open_case(
            session, actor, reference=request.case, purpose=request.purpose
        )
        ranked = zip(
            hits,
            standings([hit.score for hit in ranking.hits], ranking.people_searched),
            strict=False,
        )
        search = Search(
            id=uuid.uuid4(),
            case=case,
            purpose=case.purpose,
            user=actor.name,
            filters=request.filters.applied,
            last_photo_id=last_photo_id,
            checked_photo_id=last_photo_id,
            open_until=None,
            sketches=sketches,
            candidates=[
                Candidate(
                    rank=rank,
                    score=round(hit.score, 6),
                    standing=standing,
                    photo=photos[hit.photo_id],
                    person=photos[hit.photo_id].person.agency_id,
                )
                for rank, (hit, standing) in enumerate(ranked, 1)
            ],
            **ranking.model_dump(
                include={"model_id", "measured", "people_searched", "gallery_people"}
            ),
        )
        session.add(search)
        record_use(
            session,
            actor,
            "search",
            search,
            sketches=[sketch.sha256 for sketch in sketches],
            eye_marks=[sketch.eyes for sketch in sketches],
            filters=search.filters,
            model=search.model_id,
        )
    return search
