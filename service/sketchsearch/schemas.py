"""Field types, shared by every domain."""

import unicodedata
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)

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


def describe_faults(faults: Any) -> str:
    """Pydantic's list of errors as a sentence that names each field."""
    described = []
    for fault in faults.errors() if isinstance(faults, ValidationError) else faults:
        names = [part for part in fault["loc"] if isinstance(part, str) and part != "body"]
        message = fault["msg"].removeprefix("Value error, ")
        described.append(f"{names[-1]}: {message}" if names else message)
    return "; ".join(described).rstrip(".") + "."
