"""Where each probe's person comes in a search of the gallery."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sketchmodel.embedding import Vectors, fuse


@dataclass(frozen=True)
class Trial:
    person: str
    # Infinite when no face was found in the sketch, or in any of the person's photos.
    rank: float


class Gallery:
    def __init__(self, people: Sequence[str], vectors: Sequence[Vectors | None]) -> None:
        usable = [
            (person, vector)
            for person, vector in zip(people, vectors, strict=True)
            if vector is not None
        ]
        self._numbers = {
            person: n for n, person in enumerate(dict.fromkeys(person for person, _ in usable))
        }
        self._owners = np.array([self._numbers[person] for person, _ in usable])
        self._vectors = np.array([vector for _, vector in usable])

    @property
    def people(self) -> int:
        return len(self._numbers)

    def search(self, person: str, sketches: Sequence[Vectors | None]) -> Trial:
        """As in the service, a person counts once, by their best photo. A tie goes against us."""
        found = [sketch for sketch in sketches if sketch is not None]
        if len(found) < len(sketches) or person not in self._numbers:
            return Trial(person, math.inf)
        scores = self._vectors @ fuse(found)
        own_best = scores[self._owners == self._numbers[person]].max()
        return Trial(person, len(np.unique(self._owners[scores >= own_best])))
