from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StrictBool

from sketchsearch import limits
from sketchsearch.schemas import Schema

State = Literal["receiving", "running", "finished", "cancelled"]


def _printable(text: object) -> object:
    """File names can hold anything, and must still be stored and shown."""
    if not isinstance(text, str):
        return text
    return "".join(
        each if each.isprintable() else "\N{REPLACEMENT CHARACTER}" for each in text[:1000]
    )


Label = Annotated[str, BeforeValidator(_printable)]


class RowStatus(StrEnum):
    WAITING = "waiting"
    ENROLLED = "enrolled"
    WOULD_ENROL = "would-enrol"
    ALREADY_ENROLLED = "already-enrolled"
    NEEDS_EYES = "needs-eyes"
    FAILED = "failed"
    CANCELLED = "cancelled"
    ERASED = "erased"


ACCEPTED = (RowStatus.ENROLLED, RowStatus.WOULD_ENROL, RowStatus.ALREADY_ENROLLED)


class Plan(Schema):
    fingerprint: str = Field(
        pattern="^[0-9a-f]{64}$", description="SHA-256 of anything that identifies the source."
    )
    total: int = Field(ge=1, le=limits.IMPORT_ROWS, description="How many rows will be sent.")
    dry_run: StrictBool = False
    ignored_columns: list[Label] = Field([], max_length=100)


class IncomingRow(Schema):
    source: Label = Field(
        description="Where the row came from, for the report.", examples=["line 2: a/1.jpg"]
    )
    details: dict[str, Any] = Field(
        {}, description="The fields of `POST /v1/photos`.", examples=[{"person": "0042"}]
    )
    error: Label | None = Field(
        None, description="Why the sender could not read the row, which then has no file."
    )


class Import(Schema):
    id: int
    user: str
    created_at: datetime
    dry_run: bool
    state: State
    ignored_columns: list[str] = Field(
        description="Manifest columns that mean nothing here.", examples=[[]]
    )
    total: int = Field(examples=[6000])
    received: int = Field(examples=[6000])
    done: int = Field(examples=[6000])
    counts: dict[RowStatus, int] = Field(
        description="Empty until the import ends.", examples=[{"enrolled": 5990, "failed": 10}]
    )
    noted: int = Field(description="Accepted rows that carry a flag or a remark.", examples=[3])

    @property
    def accepted(self) -> int:
        return sum(self.counts.get(status, 0) for status in ACCEPTED)


class Row(Schema):
    number: int
    source: str | None
    person: str | None
    status: RowStatus
    photo_id: int | None
    message: str | None
