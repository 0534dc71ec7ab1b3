"""A backup's container: a tar stream that can be piped, and checked as it is read.

Each member's comment is a SHA-256 over that member and all before it, and a last member marks the
end. So nothing damaged, out of place or cut short is ever handed to the reader.
"""

import hashlib
import io
import re
import tarfile
import time
from collections.abc import Iterator
from datetime import datetime
from typing import IO, Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from sketchsearch.errors import Invalid

HEADER, END = "backup.json", "end"
# The other members are in these folders. Tables come first, and the trail last.
TABLES, IMAGES, DISCARDED, TRAIL = "tables", "images", "discarded", "trail"
SAFE_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")
BUFFER_BYTES = 1 << 16


class Header(BaseModel):
    format: Literal[1] = 1
    taken_at: datetime
    revision: str
    # By table, the highest id ever handed out, which may be an erased row's.
    last_ids: dict[str, int]


class Member(NamedTuple):
    folder: str
    name: str
    content: bytes


class Damaged(Invalid):
    def __init__(self, place: str) -> None:
        super().__init__(f"The backup is damaged or incomplete after {place}.")


class Writer:
    def __init__(self, output: IO[bytes], header: Header) -> None:
        self._output, self._seal = output, ""
        self.add(HEADER, header.model_dump_json().encode())

    def add(self, name: str, content: bytes) -> None:
        self._seal = _seal(self._seal, name, content)
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = len(content), 0o600, int(time.time())
        member.pax_headers = {"comment": self._seal}
        # TarFile would keep every member's header in memory.
        self._output.write(member.tobuf(tarfile.PAX_FORMAT))
        self._output.write(content)
        self._output.write(bytes(-len(content) % tarfile.BLOCKSIZE))

    def finish(self) -> None:
        self.add(END, b"")
        self._output.write(bytes(2 * tarfile.BLOCKSIZE))
        self._output.flush()


def read(source: IO[bytes]) -> tuple[Header, Iterator[Member]]:
    members = _members(source)
    try:
        header = Header.model_validate_json(next(members).content)
    except Damaged:
        raise Invalid("This is not a sketchsearch backup, or its start is damaged.") from None
    except ValidationError:
        raise Invalid("This backup is from a later release of sketchsearch.") from None
    return header, members


def is_backup(source: io.BufferedReader) -> bool:
    return source.peek(tarfile.BLOCKSIZE)[257:262] == b"ustar"


def _members(source: IO[bytes]) -> Iterator[Member]:
    seal, place = "", "its start"
    try:
        with tarfile.open(fileobj=source, mode="r|", bufsize=BUFFER_BYTES) as tar:
            while (member := tar.next()) and member.isfile():
                tar.members.clear()  # type: ignore[attr-defined]
                content = (tar.extractfile(member) or io.BytesIO()).read()
                seal = _seal(seal, member.name, content)
                if seal != member.pax_headers.get("comment"):
                    break
                if not SAFE_NAME.fullmatch(member.name):
                    break
                if member.name == END:
                    return
                folder, _, name = member.name.partition("/")
                yield Member(folder, name, content)
                place = member.name
    except (tarfile.TarError, ValueError):
        pass
    raise Damaged(place)


def _seal(previous: str, name: str, content: bytes) -> str:
    digest = hashlib.sha256(f"{previous}\n{name}\n".encode())
    digest.update(content)
    return digest.hexdigest()
