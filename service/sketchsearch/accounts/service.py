import hashlib
import re
import secrets
from collections.abc import Iterable, Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sketchsearch.accounts.models import ApiKey, User
from sketchsearch.accounts.roles import Actor, Role
from sketchsearch.audit import service as audit
from sketchsearch.errors import Conflict, Invalid, NotFound, Unauthenticated

KEY_PREFIX = "sks_"


def add_user(session: Session, actor: Actor, *, name: str, roles: Iterable[Role]) -> None:
    if not re.fullmatch(r"\w[\w.@'+ -]{0,99}", name):
        raise Invalid("A user name is 1 to 100 letters, digits, spaces and . @ ' + - _")
    if find_user(session, name):
        raise Conflict(f"The user '{name}' already exists.")
    user = User(name=name, roles=sorted({role.value for role in roles}))
    session.add(user)
    audit.record(session, actor, "add-user", user=name, roles=user.roles)


def create_key(session: Session, actor: Actor, *, name: str) -> str:
    key = KEY_PREFIX + secrets.token_urlsafe(32)
    session.add(ApiKey(digest=_digest(key), user_id=_user(session, name).id))
    audit.record(session, actor, "create-key", user=name)
    return key


def revoke_keys(session: Session, actor: Actor, *, name: str) -> int:
    owned = delete(ApiKey).where(ApiKey.user_id == _user(session, name).id)
    revoked = len(session.scalars(owned.returning(ApiKey.digest)).all())
    audit.record(session, actor, "revoke-keys", user=name, keys=revoked)
    return revoked


def authenticate(session: Session, *, key: str, address: str | None) -> Actor:
    user = session.scalar(select(User).join(ApiKey).where(ApiKey.digest == _digest(key)))
    if user is None:
        raise Unauthenticated("Send a valid API key as 'Authorization: Bearer KEY'.")
    return Actor(user.name, frozenset(map(Role, user.roles)), address)


def list_users(session: Session) -> Sequence[User]:
    return session.scalars(select(User).order_by(User.name)).all()


def find_user(session: Session, name: str) -> User | None:
    return session.scalar(select(User).where(User.name == name))


def _user(session: Session, name: str) -> User:
    if user := find_user(session, name):
        return user
    raise NotFound(f"There is no user '{name}'. Add one with 'sketchsearch user add'.")


def _digest(key: str) -> str:
    # A key is 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()
