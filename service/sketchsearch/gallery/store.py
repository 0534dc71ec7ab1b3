"""Original files, kept in step with the database through crashes.

A file is listed as loose before it is written and again when its record goes, and the sweep
deletes what is listed. So no crash leaves a record without its file, or a file for good
without a record.
"""

import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from sketchsearch.database import Database, now
from sketchsearch.errors import NotFound, Unavailable
from sketchsearch.files.choice import open_files
from sketchsearch.gallery.models import LooseFile
from sketchsearch.settings import Settings

# Longer than any request takes between writing a file and committing its record.
GRACE = timedelta(minutes=5)
SWEEP_BATCH = 500


class ImageStore:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.files = open_files(settings)
        self._database = database

    def read(self, file: str) -> bytes:
        content = self.files.read(file)
        if content is None:
            raise NotFound("The image is no longer in the store.")
        return content

    @contextmanager
    def adding(self, contents: Sequence[bytes]) -> Iterator[tuple[Session, list[str]]]:
        """Writes the files durably, then opens the transaction that must record or discard each."""
        files = [uuid.uuid4().hex for _ in contents]
        with self._database.write() as session:
            session.add_all(LooseFile(file=file, due_at=now() + GRACE) for file in files)
        listed = LooseFile.file.in_(files)
        try:
            self.files.write(dict(zip(files, contents, strict=True)))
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
            self.files.delete(files)
            with self._database.write() as session:
                session.execute(delete(LooseFile).where(LooseFile.file.in_(files)))
