"""The API's side of a worker that runs as its own process."""

from typing import TypeVar

import httpx2
from pydantic import TypeAdapter

from sketchsearch.errors import Unavailable
from sketchsearch.worker.interface import (
    Drawing,
    EncodedPhoto,
    Message,
    PageFaces,
    Query,
    Ranking,
    Rejection,
    Sitting,
    Status,
    Upload,
)

Answer = TypeVar("Answer")
UPLOADS = TypeAdapter(list[Upload], config=Message.model_config)
ENCODED: TypeAdapter[list[EncodedPhoto | Rejection]] = TypeAdapter(
    list[EncodedPhoto | Rejection], config=Message.model_config
)
RANKED: TypeAdapter[Ranking | list[Rejection | None]] = TypeAdapter(
    Ranking | list[Rejection | None]
)
FACES: TypeAdapter[list[PageFaces] | Rejection] = TypeAdapter(list[PageFaces] | Rejection)
DRAWING = TypeAdapter(Drawing)
STATUS = TypeAdapter(Status)


class RemoteWorker:
    def __init__(self, url: str, token: str) -> None:
        self._client = httpx2.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            timeout=httpx2.Timeout(120, connect=3),
            # Faces must not travel through a proxy that was set up for the internet.
            trust_env=False,
        )

    def status(self) -> Status:
        return self._call("/status", b"", STATUS)

    def encode(self, photos: list[Upload]) -> list[EncodedPhoto | Rejection]:
        return self._call("/encode", UPLOADS.dump_json(photos), ENCODED)

    def search(self, query: Query) -> Ranking | list[Rejection | None]:
        return self._call("/search", query.model_dump_json(), RANKED)

    def faces(self, image: Upload) -> list[PageFaces] | Rejection:
        return self._call("/faces", image.model_dump_json(), FACES)

    def draw(self, sitting: Sitting) -> Drawing:
        return self._call("/draw", sitting.model_dump_json(), DRAWING)

    def close(self) -> None:
        self._client.close()

    def _call(self, path: str, body: str | bytes, answer: TypeAdapter[Answer]) -> Answer:
        try:
            response = self._client.post(path, content=body)
        except httpx2.TransportError as error:
            raise Unavailable("The worker cannot be reached.") from error
        if response.is_error:
            raise Unavailable(f"The worker cannot serve (it answered {response.status_code}).")
        return answer.validate_json(response.content)
