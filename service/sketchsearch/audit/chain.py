"""Each entry's hash covers the one before it, so none can be changed or removed unnoticed."""

import hashlib
import json
from dataclasses import dataclass

from sqlalchemy import event, select
from sqlalchemy.orm import Session

from sketchsearch.audit.models import AuditEvent

FIRST_LINK = "0" * 64
FIELDS = ("user", "address", "action", "outcome", "person_digest", "details")


@dataclass(frozen=True)
class Verdict:
    entries: int
    head: str
    fault: str | None


def link(previous: str, entry: AuditEvent) -> str:
    values = [
        previous,
        entry.at.isoformat(timespec="microseconds"),
        *(getattr(entry, name) for name in FIELDS),
    ]
    return hashlib.sha256(
        json.dumps(values, sort_keys=True, separators=(",", ":")).encode()
    ).hexdigest()


@event.listens_for(Session, "before_flush")
def _seal(session: Session, *_: object) -> None:
    """Writers take turns, so the last stored entry cannot change before these are inserted."""
    if entries := [each for each in session.new if isinstance(each, AuditEvent)]:
        previous = session.scalar(select(AuditEvent.hash).order_by(AuditEvent.id.desc()).limit(1))
        for entry in entries:
            previous = entry.hash = link(previous or FIRST_LINK, entry)


def verify(session: Session, kept_head: str | None = None) -> Verdict:
    """Only a head that was kept elsewhere shows that the end was cut off, or all rewritten."""
    head, count, kept_found = FIRST_LINK, 0, kept_head in (None, FIRST_LINK)
    for entry in session.scalars(
        select(AuditEvent).order_by(AuditEvent.id).execution_options(yield_per=5000)
    ):
        if entry.hash != link(head, entry):
            return Verdict(count, head, f"Entry {entry.id} was changed, or one before it removed.")
        head, count, kept_found = entry.hash, count + 1, kept_found or entry.hash == kept_head
    return Verdict(
        count, head, None if kept_found else "The head that you kept is not in the trail."
    )
