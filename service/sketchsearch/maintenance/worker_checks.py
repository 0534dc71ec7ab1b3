"""The doctor's checks of the device and the index."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import closing

import numpy as np
from sqlalchemy import exists, func, select

from sketchmodel.embedding import SAME_PICTURE_SCORE, Embedding, Eyes
from sketchmodel.errors import InputError
from sketchsearch.database import Database
from sketchsearch.errors import Unavailable
from sketchsearch.files.interface import Files
from sketchsearch.gallery.models import Photo, Vector
from sketchsearch.maintenance.findings import Finding
from sketchsearch.settings import Settings
from sketchsearch.worker.interface import EncodedPhoto, Status, Upload
from sketchsearch.worker.remote import RemoteWorker

# Gives a photo's vector, if it has a face, and whether the index holds it, if that can be asked.
Encode = Callable[[Upload], tuple[bytes | None, bool | None]]


def check_worker(settings: Settings, database: Database, files: Files) -> Iterator[Finding]:
    if not settings.worker_url:
        yield from _check_embedded(settings, database, files)
        return
    with closing(RemoteWorker(settings.worker_url, settings.required_worker_token())) as worker:

        def encode(upload: Upload) -> tuple[bytes | None, bool | None]:
            [result] = worker.encode([upload])
            if isinstance(result, EncodedPhoto):
                return result.vector, bool(result.copies)
            return None, None

        try:
            yield from _compare(worker.status(), encode, database, files)
        except Unavailable as error:
            yield Finding("index", str(error), "Start it, or let it finish loading; see its log.")


def _check_embedded(settings: Settings, database: Database, files: Files) -> Iterator[Finding]:
    """The running service's index is out of reach, and a second worker would write vectors."""
    from sketchmodel.checkpoint import load_checkpoint
    from sketchmodel.devices import choose_device
    from sketchmodel.pipeline import Matcher
    from sketchmodel.subjects import Subject

    try:
        device = choose_device(settings.device)
        matcher = Matcher(load_checkpoint(settings.model), device)
    except InputError as error:
        yield Finding("device", str(error), "Check SKETCHSEARCH_DEVICE and SKETCHSEARCH_MODEL.")
        return

    def encode(upload: Upload) -> tuple[bytes | None, bool | None]:
        [result] = matcher.embed([Subject.decode(upload.content, "photo", upload.eyes)])
        return result.vector.tobytes() if isinstance(result, Embedding) else None, None

    yield from _compare(
        Status(model_id=matcher.model_id, device=str(device)), encode, database, files
    )


def _compare(status: Status, encode: Encode, database: Database, files: Files) -> Iterator[Finding]:
    yield Finding("device", f"The model {status.model_id} runs on {status.device}.")
    of_model = (Vector.photo_id == Photo.id) & (Vector.model_id == status.model_id)
    newest = select(Photo, Vector).join(Vector, of_model).where(Vector.values.is_not(None))
    with database.read() as session:
        lacking = session.scalar(select(func.count(Photo.id)).where(~exists().where(of_model)))
        probe = session.execute(newest.order_by(Photo.id.desc()).limit(1)).first()
    if lacking:
        remedy = "Start the worker, which encodes them."
        yield Finding("index", f"Photos that this model has not encoded: {lacking:,}.", remedy)
    else:
        yield Finding("index", "This model has encoded every photo.")
    if probe is None:
        return
    photo, stored = probe
    content = files.read(photo.file)
    # A missing or altered file is the image check's to report.
    if content is None or hashlib.sha256(content).hexdigest() != photo.sha256:
        return
    vector, indexed = encode(Upload(content=content, eyes=photo.eyes and Eyes(*photo.eyes)))
    with database.read() as session:
        if session.get(Vector, stored.id) is None:
            return
    if not _alike(vector, stored.values):
        remedy = "Run the doctor with SKETCHSEARCH_DEVICE=cpu: if that passes, suspect the GPU."
        yield Finding("device", f"Photo {photo.id} no longer gives its stored vector.", remedy)
    elif indexed is False:
        yield Finding("index", f"The index lacks photo {photo.id}.", "Restart the worker.")
    else:
        held = ", and the index holds it" if indexed else ""
        yield Finding("device", f"Photo {photo.id} gives its stored vector again{held}.")


def _alike(first: bytes | None, second: bytes | None) -> bool:
    if not first or not second or len(first) != len(second):
        return False
    score = np.frombuffer(first, np.float32) @ np.frombuffer(second, np.float32)
    return bool(score > SAME_PICTURE_SCORE)
