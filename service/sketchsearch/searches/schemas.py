import uuid
from datetime import datetime

from pydantic import Field

from sketchsearch.gallery.schemas import photo_url
from sketchsearch.schemas import Schema
from sketchsearch.searches import models

NOTICE = (
    "These are investigative leads, not identifications. The list is filled whether or not "
    "the person drawn is in the gallery."
)


class Candidate(Schema):
    rank: int = Field(examples=[1])
    score: float = Field(description="Cosine similarity, not a probability.", examples=[0.41])
    erased: bool = Field(
        description="Erased since the search: the fields below are then null.", examples=[False]
    )
    person: str | None = Field(None, examples=["demo-007"])
    photo_id: int | None = Field(None, examples=[7])
    photo_url: str | None = Field(None, examples=["/v1/photos/7/image"])
    thumbnail_url: str | None = Field(None, examples=["/v1/photos/7/thumbnail"])

    @classmethod
    def of(cls, candidate: models.Candidate) -> "Candidate":
        shown = cls(rank=candidate.rank, score=candidate.score, erased=candidate.photo is None)
        if photo := candidate.photo:
            shown.person, shown.photo_id = photo.person.agency_id, photo.id
            shown.photo_url = photo_url(photo.id, "image")
            shown.thumbnail_url = photo_url(photo.id, "thumbnail")
        return shown


class Sketch(Schema):
    sha256: str
    url: str


class SearchSummary(Schema):
    id: uuid.UUID
    case: str = Field(examples=["2027-0142"])
    user: str = Field(examples=["investigator"])
    created_at: datetime
    model_id: str = Field(examples=["5d41402abc4b2a76"])
    people_searched: int = Field(examples=[120])


class Search(SearchSummary):
    notice: str = NOTICE
    sketches: list[Sketch]
    candidates: list[Candidate]

    @classmethod
    def of(cls, search: models.Search) -> "Search":
        return cls(
            **dict(SearchSummary.model_validate(search)),
            sketches=[
                Sketch(
                    sha256=sketch.sha256, url=f"/v1/searches/{search.id}/sketches/{sketch.position}"
                )
                for sketch in search.sketches
            ],
            candidates=[Candidate.of(candidate) for candidate in search.candidates],
        )
