from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]
GROWTH_ROWS = 32_768


class Columns:
    """Arrays of one length that grow in place, so that growing never doubles their memory.

    Growing may move them: keep no view of a column across an append.
    """

    def __init__(self) -> None:
        self._arrays: dict[str, NDArray[Any]] = {}
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name][: self._length]

    def append(self, rows: Arrays) -> None:
        start = self._length
        self._length += len(next(iter(rows.values())))
        for name, values in rows.items():
            if name not in self._arrays:
                self._arrays[name] = np.zeros((0, *values.shape[1:]), values.dtype)
            array = self._arrays[name]
            if len(array) < self._length:
                array.resize((self._length + GROWTH_ROWS, *array.shape[1:]), refcheck=False)
            array[start : self._length] = values

    def copy(self, rows: slice) -> Arrays:
        return {name: self[name][rows].copy() for name in self._arrays}

    def blank(self, rows: NDArray[np.int64], *, keep: str = "") -> None:
        for name in self._arrays.keys() - {keep}:
            self[name][rows] = 0
