"""Original files, kept in step with the database through crashes.

A file is listed as loose before it is written and again when its record goes, and the sweep
deletes what is listed. So no crash leaves a record without its file, or a file for good
without a record.
"""

import os
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from sketchsearch.database import Database, now
from sketchsearch.errors import NotFound, Unavailable
from sketchsearch.gallery.models import LooseFile

# Longer than any request takes between writing a file and committing its record.
GRACE = timedelta(minutes=5)
SWEEP_BATCH = 500


class ImageStore:
    def __init__(self, data_dir: Path, database: Database) -> None:
        self._root = data_dir / "images"
        self._database = database

    def read(self, file: str) -> bytes:
        try:
            return self._path(file).read_bytes()
        except FileNotFoundError:
            raise NotFound("The image is no longer in the store.") from None

    @contextmanager
    def adding(self, contents: Sequence[bytes]) -> Iterator[tuple[Session, list[str]]]:
        """Writes the files durably, then opens the transaction that must record or discard each."""
        files = [uuid.uuid4().hex for _ in contents]
        with self._database.write() as session:
            session.add_all(LooseFile(file=file, due_at=now() + GRACE) for file in files)
        listed = LooseFile.file.in_(files)
        try:
            self._write(files, contents)
            with self._database.write() as session:
                unlist = delete(LooseFile).where(listed, LooseFile.due_at > now())
                if len(session.scalars(unlist.returning(LooseFile.file)).all()) < len(files):
                    raise Unavailable("Storing the upload took too long. Send it again.")
                yield session, files
        except Exception:
            with self._database.write() as session:
                session.execute(update(LooseFile).where(listed).values(due_at=now()))
            self.sweep()
            raise

    def discard(self, session: Session, files: Collection[str]) -> None:
        """The files go with the first sweep after the transaction commits."""
        if files:
            session.execute(insert(LooseFile), [{"file": file, "due_at": now()} for file in files])

    def sweep(self) -> None:
        due = select(LooseFile.file).where(LooseFile.due_at <= now()).limit(SWEEP_BATCH)
        while True:
            with self._database.read() as session:
                files = session.scalars(due).all()
            if not files:
                return
            for file in files:
                self._path(file).unlink(missing_ok=True)
            for folder in {self._path(file).parent for file in files}:
                if folder.exists():
                    _sync(folder)
            with self._database.write() as session:
                session.execute(delete(LooseFile).where(LooseFile.file.in_(files)))

    def _path(self, file: str) -> Path:
        return self._root / file[:2] / file

    def _write(self, files: Sequence[str], contents: Sequence[bytes]) -> None:
        paths = [self._path(file) for file in files]
        folders = {path.parent for path in paths}
        if missing := {folder for folder in folders if not folder.exists()}:
            self._root.mkdir(mode=0o700, exist_ok=True)
            for folder in missing:
                folder.mkdir(exist_ok=True)
            folders |= {self._root, self._root.parent}
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        # Syncing after all the writes lets the file system commit them together.
        for path in [*paths, *folders]:
            _sync(path)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
