"""Narrows a search by recorded facts. Someone whose value is unknown always stays in."""

import calendar
from datetime import date
from typing import Any, Literal, Self

from pydantic import Field, model_validator
from sqlalchemy import ColumnElement, or_, select
from sqlalchemy.orm import Session

from sketchsearch.gallery.models import Person
from sketchsearch.gallery.schemas import PastDate
from sketchsearch.schemas import Line, Schema


class Filters(Schema):
    sex: Literal["female", "male", "other"] | None = None
    age_min: int | None = Field(None, ge=0, le=120, description="On the day of the offence.")
    age_max: int | None = Field(None, ge=0, le=120)
    offence_date: PastDate | None = Field(None, description="Needed with an age.")
    height_min_cm: int | None = Field(None, ge=40, le=280)
    height_max_cm: int | None = Field(None, ge=40, le=280)
    collection: Line | None = None
    tags: list[Line] = Field([], max_length=100, description="Keeps people with any of these.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.age_min, self.age_max) != (None, None) and self.offence_date is None:
            raise ValueError("An age needs the date of the offence")
        for low, high in ((self.age_min, self.age_max), (self.height_min_cm, self.height_max_cm)):
            if low is not None and high is not None and low > high:
                raise ValueError(f"The range from {low} to {high} is empty")
        return self

    @property
    def applied(self) -> dict[str, Any]:
        return self.model_dump(
            mode="json", exclude_defaults=True, include=set(Filters.model_fields)
        )


def qualifying_people(session: Session, filters: Filters) -> list[int]:
    tests: list[tuple[Any, ColumnElement[bool]]] = []
    if filters.sex:
        tests.append((Person.sex, Person.sex == filters.sex))
    if filters.height_min_cm:
        tests.append((Person.height_cm, Person.height_cm >= filters.height_min_cm))
    if filters.height_max_cm:
        tests.append((Person.height_cm, Person.height_cm <= filters.height_max_cm))
    if filters.offence_date and filters.age_min is not None:
        tests.append(
            (
                Person.birth_date,
                Person.birth_date <= _years_before(filters.offence_date, filters.age_min),
            )
        )
    if filters.offence_date and filters.age_max is not None:
        tests.append(
            (
                Person.birth_date,
                Person.birth_date > _years_before(filters.offence_date, filters.age_max + 1),
            )
        )
    query = select(Person.id).where(*(or_(column.is_(None), test) for column, test in tests))
    if not (filters.collection or filters.tags):
        return list(session.scalars(query))
    # SQLite folds the case of ASCII letters only, so text is compared here.
    collections, tags = _folded([filters.collection]), _folded(filters.tags)
    return [
        person
        for person, collection, own_tags in session.execute(
            query.add_columns(Person.collection, Person.tags)
        )
        if _may_match(collections, _folded([collection])) and _may_match(tags, _folded(own_tags))
    ]


def _folded(texts: list[Any]) -> set[str]:
    return {text.casefold() for text in texts if text}


def _may_match(wanted: set[str], recorded: set[str]) -> bool:
    return not wanted or not recorded or bool(wanted & recorded)


def _years_before(day: date, years: int) -> date:
    year = day.year - years
    return date(year, day.month, min(day.day, calendar.monthrange(year, day.month)[1]))
