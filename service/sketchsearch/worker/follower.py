"""Keeps a worker's index equal to the database, which is the truth."""

from collections.abc import Callable

import numpy as np
from sqlalchemy import Exists, exists, func, select

from sketchmodel.embedding import Embedding, Eyes
from sketchmodel.errors import InputError
from sketchsearch.database import Database
from sketchsearch.gallery.models import Flag, Photo, RemovedVector, Vector
from sketchsearch.gallery.store import ImageStore
from sketchsearch.worker.index import GalleryIndex
from sketchsearch.worker.interface import Upload

LOAD_BATCH = 20_000
ENCODE_BATCH = 32


class Follower:
    def __init__(
        self, database: Database, store: ImageStore, index: GalleryIndex, model_id: str
    ) -> None:
        self._database, self._store, self._index, self._model_id = database, store, index, model_id
        self._last_photo = self._last_vector = self._last_removal = 0

    def catch_up(self) -> None:
        """Applies every change committed so far. Ids commit in order, so none is passed over."""
        # Read first, so that a vector is never dropped before its replacement is loaded.
        with self._database.read() as session:
            removals = session.execute(
                select(RemovedVector.id, RemovedVector.vector_id)
                .where(RemovedVector.id > self._last_removal)
                .order_by(RemovedVector.id)
            ).all()
        while self._load_vectors() == LOAD_BATCH:
            pass
        if removals:
            self._index.remove([vector_id for _, vector_id in removals])
            self._last_removal = removals[-1].id

    def encode_missing(self, embed: Callable[[list[Upload]], list[Embedding | InputError]]) -> bool:
        """Encodes one batch of the photos that this model has not seen. False when none is left."""
        with self._database.read() as session:
            newest = session.scalar(select(func.max(Photo.id))) or 0
            photos = session.scalars(
                select(Photo)
                .where(Photo.id > self._last_photo, ~self._encoded())
                .order_by(Photo.id)
                .limit(ENCODE_BATCH)
            ).all()
        if not photos:
            self._last_photo = newest
            return False
        uploads = [
            Upload(content=self._store.read(photo.file), eyes=photo.eyes and Eyes(*photo.eyes))
            for photo in photos
        ]
        results = dict(zip((photo.id for photo in photos), embed(uploads), strict=True))
        with self._database.write() as session:
            # Meanwhile a photo may have been erased, or encoded by another worker.
            for photo in session.scalars(
                select(Photo).where(Photo.id.in_(results), ~self._encoded())
            ).all():
                result = results[photo.id]
                values = result.vector.tobytes() if isinstance(result, Embedding) else None
                session.add(Vector(photo=photo, model_id=self._model_id, values=values))
                if values is None:
                    session.add(Flag(photo=photo, reason="not-searchable"))
        self._last_photo = photos[-1].id
        return True

    def _encoded(self) -> Exists:
        return exists().where(Vector.photo_id == Photo.id, Vector.model_id == self._model_id)

    def _load_vectors(self) -> int:
        with self._database.read() as session:
            rows = session.execute(
                select(Vector.id, Vector.photo_id, Photo.person_id, Vector.values)
                .join(Photo)
                .where(Vector.id > self._last_vector, Vector.model_id == self._model_id)
                .where(Vector.values.is_not(None))
                .order_by(Vector.id)
                .limit(LOAD_BATCH)
            ).all()
        if rows:
            vectors = np.frombuffer(b"".join(row[3] or b"" for row in rows), np.float32)
            self._index.add(np.array([row[:3] for row in rows]), vectors.reshape(len(rows), -1))
            self._last_vector = rows[-1].id
        return len(rows)
