from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Layout(StrEnum):
    FOLDER_PER_PERSON = "folder-per-person"
    FILE_PER_PERSON = "file-per-person"


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


@dataclass(frozen=True)
class Options:
    layout: Layout | None = None
    date_order: DateOrder | None = None
    collection: str | None = None
    # For a single file, whose name otherwise gives the id.
    person: str | None = None


class BadRow(Exception):
    """Spoils one row, and is reported with it."""


@dataclass(frozen=True)
class Entry:
    """One photo of an export, or the reason why it cannot be had."""

    source: str
    details: dict[str, Any] = field(default_factory=dict)
    read: Callable[[], bytes] = bytes
    # Changes when the file does.
    stamp: str = ""
    error: str | None = None
    ignored_columns: frozenset[str] = frozenset()
