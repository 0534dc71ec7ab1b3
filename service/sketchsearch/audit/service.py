import hashlib
from typing import Any, Literal

from sqlalchemy.orm import Session

from sketchsearch.accounts.roles import Actor
from sketchsearch.audit.models import AuditEvent

Outcome = Literal["done", "refused", "failed"]


def record(
    session: Session,
    actor: Actor,
    action: str,
    *,
    outcome: Outcome = "done",
    person: str | None = None,
    **details: Any,
) -> AuditEvent:
    """Joins the caller's transaction, so the action and its entry stand or fall together."""
    event = AuditEvent(
        user=actor.name,
        address=actor.address,
        action=action,
        outcome=outcome,
        person_digest=person and digest(person),
        details=details,
    )
    session.add(event)
    return event


def digest(*parts: str) -> str:
    """Lets someone who knows an id find its entries, while the trail itself does not name it."""
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()
