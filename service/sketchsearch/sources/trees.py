"""A folder and a ZIP archive, behind one interface. No path can lead out of either."""

import os
import posixpath
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, Protocol

from sketchmodel.lists import is_hidden
from sketchsearch import limits
from sketchsearch.errors import Invalid, TooLarge
from sketchsearch.sources.entries import BadRow

OUTSIDE = "The path leads out of the import's folder."
MISSING = "There is no such file."
# Far more than ARCHIVE_ENTRIES real names take.
ZIP_DIRECTORY_BYTES = 150 * limits.MEGABYTE


class Files(Protocol):
    def size(self, name: PurePosixPath) -> int: ...

    def open(self, name: PurePosixPath) -> AbstractContextManager[IO[bytes]]: ...


class Tree(Files, Protocol):
    def names(self) -> Iterator[PurePosixPath]:
        """Every file, in an order that is the same each time."""


def read_file(tree: Files, name: PurePosixPath, length: int | None = None) -> bytes:
    with _readable():
        size = tree.size(name)
        if size > limits.FILE_BYTES:
            raise BadRow(f"The file is larger than {limits.FILE_BYTES // limits.MEGABYTE} MB.")
        with tree.open(name) as file:
            return file.read(length or size + 1)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadRow(f"The file cannot be read: {error.strerror or error}.") from None
    # RuntimeError is how zipfile reports a password or an unknown compression.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise BadRow(f"The file cannot be read: {error}.") from None


def _loosely(name: str) -> str:
    """Windows ignores case and macOS decomposes accents, so their manifests may differ in both."""
    return unicodedata.normalize("NFC", name).casefold()


class SingleFile:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def size(self, name: PurePosixPath) -> int:
        return self._file.seek(0, os.SEEK_END)

    def open(self, name: PurePosixPath) -> AbstractContextManager[IO[bytes]]:
        self._file.seek(0)
        return nullcontext(self._file)


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._listing = lru_cache(maxsize=8)(self._list)
        # A row asks about its file several times running, and following links is slow.
        self._find = lru_cache(maxsize=1)(self._locate)

    def names(self) -> Iterator[PurePosixPath]:
        def refuse(error: OSError) -> None:
            raise Invalid(f"{error.filename} cannot be listed: {error.strerror}.")

        for folder, subfolders, files in os.walk(self._root, onerror=refuse):
            subfolders[:] = sorted(
                each for each in subfolders if not is_hidden(PurePosixPath(each))
            )
            # Linked folders are not entered, and are listed so that the report shows them.
            links = [each for each in subfolders if Path(folder, each).is_symlink()]
            relative = PurePosixPath(Path(folder).relative_to(self._root))
            names = (relative / each for each in sorted(files + links))
            yield from (name for name in names if not is_hidden(name))

    def size(self, name: PurePosixPath) -> int:
        return self._find(name).stat().st_size

    def open(self, name: PurePosixPath) -> IO[bytes]:
        return self._find(name).open("rb")

    def _locate(self, name: PurePosixPath) -> Path:
        path = self._inside(self._root / name)
        if not path.exists():
            parts, path = path.relative_to(self._root).parts, self._root
            for part in parts:
                matches = (
                    [part]
                    if (path / part).exists()
                    else self._listing(path).get(_loosely(part), [])
                )
                if len(matches) != 1:
                    raise BadRow(MISSING)
                path = self._inside(path / matches[0])
        if not path.is_file():
            raise BadRow("The path is not a file.")
        return path

    def _inside(self, path: Path) -> Path:
        path = path.resolve()
        if not path.is_relative_to(self._root):
            raise BadRow(OUTSIDE)
        return path

    @staticmethod
    def _list(folder: Path) -> dict[str, list[str]]:
        listing: dict[str, list[str]] = {}
        for path in folder.iterdir():
            listing.setdefault(_loosely(path.name), []).append(path.name)
        return listing


class Archive:
    def __init__(self, file: IO[bytes]) -> None:
        try:
            _check_directory(file)
            self._zip = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, UnicodeDecodeError, NotImplementedError) as error:
            raise Invalid(f"The ZIP archive is truncated or damaged ({error}).") from None
        members = [member for member in self._zip.infolist() if not member.is_dir()]
        if sum(member.file_size for member in members) > limits.UNPACKED_BYTES:
            raise TooLarge(f"The archive unpacks to more than {limits.UNPACKED_BYTES // 10**9} GB.")
        self._members = {_normal(member.filename): member for member in members}
        if len(self._members) < len(members):
            raise Invalid("The archive holds two files of the same name.")
        self._loose: dict[str, zipfile.ZipInfo | None] = {}
        for name, member in self._members.items():
            self._loose[_loosely(name)] = None if _loosely(name) in self._loose else member

    def names(self) -> Iterator[PurePosixPath]:
        names = map(PurePosixPath, sorted(self._members))
        return (name for name in names if ".." in name.parts or not is_hidden(name))

    def size(self, name: PurePosixPath) -> int:
        return self._find(name).file_size

    def open(self, name: PurePosixPath) -> IO[bytes]:
        member = self._find(name)
        # zipfile unpacks the other methods without bound, whatever size the entry declares.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadRow("The file's compression is not supported. Make the ZIP with Deflate.")
        return self._zip.open(member)

    def _find(self, name: PurePosixPath) -> zipfile.ZipInfo:
        path = _normal(str(name))
        if path.startswith(("../", "/")):
            raise BadRow(OUTSIDE)
        if member := self._members.get(path) or self._loose.get(_loosely(path)):
            return member
        raise BadRow(MISSING)


def _normal(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/"))


def _check_directory(file: IO[bytes]) -> None:
    """ZipFile loads the whole directory at once, so its size is read from the end record first."""
    end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    if not end:
        raise zipfile.BadZipFile("it has no directory")
    entries, directory_bytes = end[zipfile._ECD_ENTRIES_TOTAL], end[zipfile._ECD_SIZE]  # type: ignore[attr-defined]
    if entries > limits.ARCHIVE_ENTRIES or directory_bytes > ZIP_DIRECTORY_BYTES:
        raise TooLarge(f"The archive has more than {limits.ARCHIVE_ENTRIES:,} entries. Split it.")
