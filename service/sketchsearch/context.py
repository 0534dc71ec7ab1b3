from dataclasses import dataclass

from sketchsearch.database import Database
from sketchsearch.gallery.store import ImageStore
from sketchsearch.worker.interface import Worker


@dataclass(frozen=True)
class Context:
    """The three parts that the API's services work with."""

    database: Database
    store: ImageStore
    worker: Worker
