"""The worker itself: it owns the matcher and the index."""

import logging
import os
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from sketchmodel.checkpoint import load_checkpoint
from sketchmodel.devices import choose_device
from sketchmodel.embedding import SAME_PICTURE_SCORE, Embedding, Modality, Vectors, fuse
from sketchmodel.errors import InputError
from sketchmodel.pipeline import Matcher
from sketchmodel.subjects import BATCH, Subject
from sketchsearch.database import Database
from sketchsearch.errors import Unavailable
from sketchsearch.gallery.store import ImageStore
from sketchsearch.settings import Settings
from sketchsearch.worker.batching import Batcher
from sketchsearch.worker.follower import Follower
from sketchsearch.worker.index import GalleryIndex
from sketchsearch.worker.interface import (
    EncodedPhoto,
    Hit,
    Ranking,
    Rejection,
    Status,
    Upload,
)

log = logging.getLogger(__name__)
FOLLOW_SECONDS = 1.0
PEOPLE_CHECKED_FOR_COPIES = 4


class LocalWorker:
    def __init__(self, settings: Settings, database: Database, store: ImageStore) -> None:
        device = choose_device(settings.device)
        self._matcher = Matcher(load_checkpoint(settings.model), device)
        self._status = Status(model_id=self._matcher.model_id, device=str(device))
        gpu = (device.index or 0) if device.type == "cuda" else None
        self._index = GalleryIndex(self._matcher.dimensions, gpu)
        self._index_lock = threading.Lock()
        self._follower = Follower(database, store, self._index, self._matcher.model_id)
        # A decoded scan can take a gigabyte, so only a few are decoded at once.
        self._decoders = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
        self._embedder = Batcher(self._matcher.embed, BATCH)
        self._searcher = Batcher(self._search_batch, 2 * BATCH)
        self._complete, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def wait_until_ready(self, seconds: float) -> bool:
        return self._complete.wait(seconds)

    def status(self) -> Status:
        if not self._complete.is_set():
            raise Unavailable("The worker is still loading or encoding the gallery.")
        return self._status

    def encode(self, photos: list[Upload]) -> list[EncodedPhoto | Rejection]:
        model_id = self.status().model_id
        results = self._embed(photos, "photo")
        lookups = {
            n: self._searcher.submit((result.vector, PEOPLE_CHECKED_FOR_COPIES))
            for n, result in enumerate(results)
            if isinstance(result, Embedding)
        }
        return [
            EncodedPhoto(
                model_id=model_id,
                vector=result.vector.tobytes(),
                placement=result.placement,
                defects=result.defects,
                copies=[
                    hit.photo_id
                    for hit in lookups[n].result().hits
                    if hit.score > SAME_PICTURE_SCORE
                ],
            )
            if isinstance(result, Embedding)
            else Rejection.of(result)
            for n, result in enumerate(results)
        ]

    def search(self, sketches: list[Upload], k: int) -> Ranking | list[Rejection | None]:
        self.status()
        results = self._embed(sketches, "sketch")
        vectors = [result.vector for result in results if isinstance(result, Embedding)]
        if len(vectors) < len(results):
            return [
                Rejection.of(each) if isinstance(each, InputError) else None for each in results
            ]
        return self._searcher.submit((fuse(vectors), k), urgent=True).result()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._decoders.shutdown()
        self._embedder.close()
        self._searcher.close()

    def _embed(self, uploads: list[Upload], modality: Modality) -> list[Embedding | InputError]:
        def decode(upload: Upload) -> Subject | InputError:
            return Subject.decode(upload.content, modality, upload.eyes)

        subjects = list(self._decoders.map(decode, uploads))
        jobs: list[Future[Embedding | InputError]] = [
            self._embedder.submit(subject, urgent=modality == "sketch") for subject in subjects
        ]
        return [job.result() for job in jobs]

    def _search_batch(self, queries: list[tuple[Vectors, int]]) -> list[Ranking]:
        with self._index_lock:
            self._follower.catch_up()
            found: list[list[Hit]] = self._index.search(
                np.stack([vector for vector, _ in queries]), [k for _, k in queries]
            )
            people = self._index.people
        model_id = self._status.model_id
        return [Ranking(model_id=model_id, people_searched=people, hits=hits) for hits in found]

    def _follow(self) -> None:
        """Searches are refused while any photo is missing from the index."""
        while not self._closing.is_set():
            try:
                if self._follower.encode_missing(lambda photos: self._embed(photos, "photo")):
                    self._complete.clear()
                    continue
                with self._index_lock:
                    self._follower.catch_up()
                self._complete.set()
            except Exception:
                log.exception("The index could not follow the database")
                self._complete.clear()
            self._closing.wait(FOLLOW_SECONDS)
