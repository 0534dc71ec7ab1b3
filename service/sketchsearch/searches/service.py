import hashlib
import uuid

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload, selectinload

from sketchmodel.images import media_type
from sketchsearch.accounts.roles import Actor
from sketchsearch.audit import service as audit
from sketchsearch.context import Context
from sketchsearch.errors import Forbidden, NotFound, Unavailable
from sketchsearch.gallery.models import Photo
from sketchsearch.searches.models import Candidate, Search, Sketch
from sketchsearch.worker.interface import Ranking, Upload

ATTEMPTS = 5


class _Overtaken(Exception):
    """A photo in the ranking was erased before the search could be saved."""


def run_search(
    context: Context, actor: Actor, *, sketches: list[bytes], case: str, k: int
) -> Search:
    for _ in range(ATTEMPTS):
        ranking = _rank(context, actor, sketches, case, k)
        try:
            return _save(context, actor, sketches, case, ranking)
        except _Overtaken:
            continue
    raise Unavailable("The gallery kept changing during the search. Run it again.")


def own_search(session: Session, actor: Actor, search_id: uuid.UUID) -> Search:
    people = selectinload(Search.candidates).joinedload(Candidate.photo).joinedload(Photo.person)
    search = session.scalar(select(Search).where(Search.id == search_id).options(people))
    if search is None:
        raise NotFound("There is no such search.")
    if search.user != actor.name:
        raise Forbidden("A search is open only to the investigator who ran it.")
    return search


def _rank(context: Context, actor: Actor, sketches: list[bytes], case: str, k: int) -> Ranking:
    answer = context.worker.search([Upload(content=sketch) for sketch in sketches], k)
    if isinstance(answer, Ranking):
        return answer
    position, rejection = next((n, each) for n, each in enumerate(answer, 1) if each)
    with context.database.write() as session:
        audit.record(session, actor, "search", outcome="failed", case=case, cause=rejection.code)
    raise rejection.as_error(f"Sketch {position}: " if len(sketches) > 1 else "")


def _save(
    context: Context, actor: Actor, sketches: list[bytes], case: str, ranking: Ranking
) -> Search:
    digests = [hashlib.sha256(sketch).hexdigest() for sketch in sketches]
    media_types = [media_type(sketch) for sketch in sketches]
    found = select(Photo).where(Photo.id.in_(hit.photo_id for hit in ranking.hits))
    with context.store.adding(sketches) as (session, files):
        photos = {
            photo.id: photo for photo in session.scalars(found.options(joinedload(Photo.person)))
        }
        if len(photos) < len(ranking.hits):
            raise _Overtaken
        search = Search(
            id=uuid.uuid4(),
            user=actor.name,
            case=case,
            model_id=ranking.model_id,
            people_searched=ranking.people_searched,
            sketches=[
                Sketch(position=n + 1, file=file, sha256=digests[n], media_type=media_types[n])
                for n, file in enumerate(files)
            ],
            candidates=[
                Candidate(rank=rank, score=round(hit.score, 6), photo=photos[hit.photo_id])
                for rank, hit in enumerate(ranking.hits, 1)
            ],
        )
        session.add(search)
        audit.record(
            session,
            actor,
            "search",
            case=case,
            search=str(search.id),
            sketches=digests,
            model=ranking.model_id,
        )
    return search
