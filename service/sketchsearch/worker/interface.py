"""What the API asks of a worker, wherever that worker runs."""

from typing import Protocol

from pydantic import BaseModel, ConfigDict

from sketchmodel.embedding import Defect, Eyes, Measurement, Placement
from sketchmodel.errors import InputError
from sketchsearch.searches.filters import Filters


class Message(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class Upload(Message):
    content: bytes
    eyes: Eyes | None = None
    # Where an earlier model found the face, for use if this one does not.
    known: Placement | None = None


class Rejection(Message):
    code: str
    detail: str

    @classmethod
    def of(cls, error: InputError) -> "Rejection":
        return cls(code=error.code, detail=str(error))

    def as_error(self, prefix: str = "") -> InputError:
        kinds = {kind.code: kind for kind in InputError.__subclasses__()}
        return kinds.get(self.code, InputError)(prefix + self.detail)


class Encoded(Message):
    model_id: str
    vector: bytes
    placement: Placement
    defects: tuple[Defect, ...]


class Hit(Message):
    photo_id: int
    score: float


class Query(Message):
    sketches: list[Upload]
    k: int
    filters: Filters


class PageFaces(Message):
    width: int
    height: int
    faces: list[tuple[float, float, float, float]]
    dominant: int | None


class Found(Message):
    hits: list[Hit]
    people_searched: int
    gallery_people: int
    measured: dict[str, Measurement] = {}


class Ranking(Found):
    model_id: str
    placements: list[Placement]


class Sitting(Message):
    """A gallery photo to be drawn, and where its face is."""

    content: bytes
    placement: Placement


class Drawing(Message):
    png: bytes


class Status(Message):
    model_id: str
    device: str
    hardware: str
    precision: str
    index_device: str


class Worker(Protocol):
    """Calls block, so they belong on a thread. Each raises Unavailable if it cannot be served."""

    def status(self) -> Status: ...

    def encode(self, photos: list[Upload]) -> list[Encoded | Rejection]: ...

    def copies(self, photos: list[Encoded]) -> list[list[int]]:
        """For each, the enrolled photos that are this same picture."""

    def count_photos(self) -> int:
        """How many are searchable."""

    def search(self, query: Query) -> Ranking | list[Rejection | None]:
        """The best photo of each of the `k` likest people, or what is wrong with each sketch."""

    def faces(self, image: Upload) -> list[PageFaces] | Rejection: ...

    def draw(self, sitting: Sitting) -> Drawing: ...

    def close(self) -> None: ...
