import threading
import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from sketchsearch.errors import Invalid

SHORTEST = 12
_HASHER = PasswordHasher()
# Each hash takes 64 MB, and anyone can ask for one by trying to sign in.
_HASHING = threading.Semaphore(2)


def hash_password(password: str) -> str:
    if len(password) < SHORTEST:
        raise Invalid(f"A password needs at least {SHORTEST} characters.")
    with _HASHING:
        return _HASHER.hash(_normal(password))


def matches(password_hash: str | None, password: str) -> bool:
    with _HASHING:
        if password_hash is None:
            # Takes as long as a real check, so that the delay does not reveal who has an account.
            _HASHER.hash(_normal(password))
            return False
        try:
            return _HASHER.verify(password_hash, _normal(password))
        except VerificationError:
            return False


def _normal(password: str) -> bytes:
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
