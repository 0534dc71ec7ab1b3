"""Field types and paging, shared by every domain."""

import unicodedata
from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

from sketchsearch import limits

Item = TypeVar("Item")
LARGEST_ID = 2**63 - 1


def _one_line(value: str) -> str:
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in value):
        raise ValueError("must not hold control characters")
    return unicodedata.normalize("NFC", value)


def _lines(value: str) -> str:
    return "\n".join(_one_line(line.expandtabs(1)) for line in value.splitlines())


def _addressable(value: str) -> str:
    if value in (".", ".."):
        raise ValueError("must not be '.' or '..', which a URL cannot hold")
    return value


Line = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(_one_line),
]
Note = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=2000),
    AfterValidator(_lines),
]
AgencyId = Annotated[Line, AfterValidator(_addressable)]
RowId = Annotated[int, Field(ge=0, le=LARGEST_ID)]


class Schema(BaseModel):
    model_config = ConfigDict(from_attributes=True, extra="forbid")


class Paging(BaseModel):
    after: RowId = Field(0, description="The `next` of the previous page.")
    limit: int = Field(100, ge=1, le=limits.PAGE_ITEMS)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: int | None = Field(description="Pass as `after` for the next page; null on the last.")


def paginate(
    session: Session,
    query: Select[Any],
    key: InstrumentedAttribute[int],
    paging: Paging,
    present: Callable[[Any], Item],
    descending: bool = False,
) -> Page[Item]:
    """Pages by key, so the last page costs no more than the first and no row is skipped."""
    if paging.after:
        query = query.where(key < paging.after if descending else key > paging.after)
    rows = session.scalars(
        query.order_by(key.desc() if descending else key).limit(paging.limit + 1)
    ).all()
    shown = rows[: paging.limit]
    following = getattr(shown[-1], key.key) if len(rows) > paging.limit else None
    return Page(items=[present(row) for row in shown], next=following)


def describe_faults(faults: Any) -> str:
    """Pydantic's list of errors as a sentence that names each field."""
    described = []
    for fault in faults.errors() if isinstance(faults, ValidationError) else faults:
        names = [part for part in fault["loc"] if isinstance(part, str) and part != "body"]
        message = fault["msg"].removeprefix("Value error, ")
        described.append(f"{names[-1]}: {message}" if names else message)
    return "; ".join(described).rstrip(".") + "."
