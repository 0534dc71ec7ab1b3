"""ANSI/NIST-ITL and EBTS transactions in the traditional (tagged) encoding."""

import re
from dataclasses import dataclass
from typing import Any

import nistitl

from sketchsearch.sources import values
from sketchsearch.sources.entries import BadRow

SIGNATURE = re.compile(rb"1\.0*1:\d+\x1d")
STATE_ID, FBI_NUMBER, NAME, BIRTH_DATE, SEX, HEIGHT = 15, 14, 18, 22, 24, 27
DOMAIN, CHARACTER_SET = 13, 15
IMAGE_KIND, PHOTO_DATE, IMAGE = 3, 5, 999


@dataclass(frozen=True)
class TransactionFace:
    details: dict[str, Any]
    image: bytes


def read_transaction(content: bytes) -> list[TransactionFace]:
    message = nistitl.Message()
    try:
        message.parse(content)
    # The parser reports bad data with errors of many types besides its own.
    except Exception as error:
        raise BadRow(f"The ANSI/NIST-ITL transaction is truncated or damaged ({error}).") from None
    faces = [record for record in message.iter(10) if _text(record, IMAGE_KIND).upper() == "FACE"]
    if not faces:
        raise BadRow("The transaction holds no face image (no Type-10 record of type FACE).")
    person = _person(message)
    return [
        TransactionFace(
            _filled(person | {"taken_on": values.parse_date(_text(record, PHOTO_DATE), None)}),
            record[IMAGE].value if record[IMAGE] else b"",
        )
        for record in faces
    ]


def _person(message: Any) -> dict[str, Any]:
    record = next(message.iter(2), None)
    # Other domains give these field numbers other meanings.
    if record is None or _text(message[0], DOMAIN).upper() not in ("", "NORAM"):
        return {}
    name = _text(record, NAME)
    if _text(message[0], CHARACTER_SET).lstrip("0") == "3":
        # The parser reads all text as Latin-1, even where the header declares UTF-8.
        name = name.encode("latin-1").decode("utf-8", "replace")
    return {
        "person": _text(record, STATE_ID) or _text(record, FBI_NUMBER),
        "name": name,
        # The other codes of EBTS mean unknown, or qualify F and M in ways that we do not record.
        "sex": {"F": "female", "M": "male"}.get(_text(record, SEX).upper()),
        "birth_date": _complete_date(_text(record, BIRTH_DATE)),
        "height_cm": values.parse_height(_text(record, HEIGHT), in_centimetres=False),
    }


def _complete_date(text: str) -> str | None:
    """EBTS writes zeros for a month or day that is not known."""
    return None if "00" in (text[4:6], text[6:8]) else values.parse_date(text, None)


def _text(record: Any, number: int) -> str:
    """A field's first item."""
    value = record[number].value if record[number] is not None else None
    while isinstance(value, list):
        value = value[0] if value else None
    return "" if value is None else str(value).strip()


def _filled(details: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in details.items() if value}
