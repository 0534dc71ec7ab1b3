"""The worker itself: it owns the matcher and the index."""

import logging
import os
import threading
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from sketchmodel.checkpoint import load_checkpoint
from sketchmodel.devices import choose_device
from sketchmodel.embedding import SAME_PICTURE_SCORE, Embedding, Modality, Vectors, fuse
from sketchmodel.errors import InputError
from sketchmodel.pipeline import Matcher
from sketchmodel.subjects import BATCH, Subject, survey
from sketchsearch.database import Database
from sketchsearch.errors import Unavailable
from sketchsearch.gallery.store import ImageStore
from sketchsearch.searches.filters import Filters, qualifying_people
from sketchsearch.settings import Settings
from sketchsearch.worker.batching import Batcher
from sketchsearch.worker.follower import Follower
from sketchsearch.worker.index import GalleryIndex
from sketchsearch.worker.interface import (
    Drawing,
    EncodedPhoto,
    Hit,
    PageFaces,
    Query,
    Ranking,
    Rejection,
    Sitting,
    Status,
    Upload,
)

log = logging.getLogger(__name__)
FOLLOW_SECONDS = 1.0
PEOPLE_CHECKED_FOR_COPIES = 4


class _Lookup(NamedTuple):
    vector: Vectors
    k: int
    filters: Filters


class _Found(NamedTuple):
    hits: list[Hit]
    people_searched: int
    gallery_people: int


class LocalWorker:
    def __init__(self, settings: Settings, database: Database, store: ImageStore) -> None:
        device = choose_device(settings.device)
        self._matcher = Matcher(load_checkpoint(settings.model), device)
        self._database, self._settings, self._device = database, settings, device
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
            n: self._searcher.submit(_Lookup(result.vector, PEOPLE_CHECKED_FOR_COPIES, Filters()))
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

    def search(self, query: Query) -> Ranking | list[Rejection | None]:
        model_id = self.status().model_id
        results = self._embed(query.sketches, "sketch")
        faces = [result for result in results if isinstance(result, Embedding)]
        if len(faces) < len(results):
            return [
                Rejection.of(each) if isinstance(each, InputError) else None for each in results
            ]
        lookup = _Lookup(fuse([face.vector for face in faces]), query.k, query.filters)
        found = self._searcher.submit(lookup, urgent=True).result()
        placements = [face.placement for face in faces]
        return Ranking(
            model_id=model_id,
            measured=self._matcher.measured,
            placements=placements,
            **found._asdict(),
        )

    def faces(self, image: Upload) -> list[PageFaces] | Rejection:
        try:
            surveys = self._decoders.submit(survey, self._matcher.finder, image.content).result()
        except InputError as error:
            return Rejection.of(error)
        return [PageFaces(**each._asdict()) for each in surveys]

    def draw(self, sitting: Sitting) -> Drawing:
        from sketchmodel.mrnf.artist import load_artist

        artist = load_artist(self._settings.sketch_model, self._device)
        return Drawing(png=artist.draw_png(sitting.content, sitting.placement))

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

    def _search_batch(self, lookups: list[_Lookup]) -> list[_Found]:
        alike = defaultdict(list)
        for number, lookup in enumerate(lookups):
            alike[lookup.filters.model_dump_json()].append(number)
        found: dict[int, _Found] = {}
        with self._index_lock:
            self._follower.catch_up()
            for numbers in alike.values():
                vectors, wanted, filters = zip(*(lookups[n] for n in numbers), strict=True)
                lists, people = self._index.search(
                    np.stack(vectors), wanted, self._qualifying(filters[0])
                )
                found |= {
                    n: _Found(hits, people, self._index.people)
                    for n, hits in zip(numbers, lists, strict=True)
                }
        return [found[number] for number in range(len(lookups))]

    def _qualifying(self, filters: Filters) -> list[int] | None:
        if not filters.applied:
            return None
        with self._database.read() as session:
            return qualifying_people(session, filters)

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
