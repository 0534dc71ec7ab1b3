"""The FAISS cosine index. Not thread-safe: FAISS crashes on a search during a change."""

from collections.abc import Sequence

import faiss
import numpy as np
from numpy.typing import NDArray

from sketchmodel.embedding import Vectors
from sketchsearch.worker.interface import Hit

GPU_MOST_NEIGHBOURS = 2048
VECTOR_ID, PHOTO_ID, PERSON_ID = range(3)


class GalleryIndex:
    def __init__(self, dimensions: int, gpu: int | None = None) -> None:
        self._index = faiss.IndexFlatIP(dimensions)
        self._ids = np.empty((0, 3), np.int64)
        self._people: int | None = None
        # A GPU index cannot remove rows, so it mirrors the CPU's and is refilled after a removal.
        self._mirror = None
        if gpu is not None and faiss.get_num_gpus() > gpu:
            self._resources = faiss.StandardGpuResources()
            self._mirror = faiss.index_cpu_to_gpu(self._resources, gpu, self._index)

    @property
    def people(self) -> int:
        if self._people is None:
            self._people = _distinct(self._ids[:, PERSON_ID])
        return self._people

    def add(self, ids: NDArray[np.int64], vectors: Vectors) -> None:
        """Each row of `ids` is a vector's id, its photo's and its person's."""
        self._index.add(vectors)
        if self._mirror is not None:
            self._mirror.add(vectors)
        self._ids = np.concatenate([self._ids, ids])
        self._people = None

    def remove(self, vector_ids: Sequence[int]) -> None:
        rows = np.flatnonzero(np.isin(self._ids[:, VECTOR_ID], vector_ids))
        if not len(rows):
            return
        self._index.remove_ids(faiss.IDSelectorBatch(rows))
        self._ids = np.delete(self._ids, rows, axis=0)
        self._people = None
        if self._mirror is not None:
            self._mirror.reset()
            self._mirror.add(self._index.reconstruct_n(0, self._index.ntotal))

    def search(
        self, queries: Vectors, wanted: Sequence[int], among: Sequence[int] | None = None
    ) -> tuple[list[list[Hit]], int]:
        """For each query, its wanted number of different people, each by their best photo; and
        how many people were searched. `among` limits the search to those people."""
        allowed = None if among is None else np.isin(self._ids[:, PERSON_ID], among)
        photos = len(self._ids) if allowed is None else int(allowed.sum())
        people = self.people if allowed is None else _distinct(self._ids[allowed, PERSON_ID])
        results: list[list[Hit]] = [[] for _ in wanted]
        pending = list(range(len(wanted))) if people else []
        depth = 2 * max(wanted)
        while pending:
            scores, rows = self._neighbours(queries[pending], min(depth, photos), allowed)
            for query, score, row in zip(pending, scores, rows, strict=True):
                _, firsts = np.unique(self._ids[row, PERSON_ID], return_index=True)
                results[query] = [
                    Hit(photo_id=self._ids[row[n], PHOTO_ID], score=score[n])
                    for n in np.sort(firsts)[: wanted[query]]
                ]
            pending = [n for n in pending if len(results[n]) < min(wanted[n], people)]
            depth *= 8
        return results, people

    def _neighbours(
        self, queries: Vectors, depth: int, allowed: NDArray[np.bool_] | None
    ) -> tuple[Vectors, NDArray[np.int64]]:
        if allowed is not None:
            # FAISS on a GPU silently ignores a selector, so a filtered search stays on the CPU.
            bitmap = np.packbits(allowed, bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
            only = faiss.SearchParameters()
            only.sel = selector
            return self._index.search(queries, depth, params=only)
        if self._mirror is not None and depth <= GPU_MOST_NEIGHBOURS:
            return self._mirror.search(queries, depth)
        return self._index.search(queries, depth)


def _distinct(people: NDArray[np.int64]) -> int:
    return int(np.count_nonzero(np.bincount(people)))
