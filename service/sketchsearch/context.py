from dataclasses import dataclass, field

from sketchsearch.courtesy import Courtesy
from sketchsearch.database import Database
from sketchsearch.gallery.store import ImageStore
from sketchsearch.worker.interface import Worker


@dataclass(frozen=True)
class Context:
    """The parts that the API's services work with."""

    database: Database
    store: ImageStore
    worker: Worker
    courtesy: Courtesy = field(default_factory=Courtesy)
