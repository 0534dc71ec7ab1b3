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
            self._people = int(np.count_nonzero(np.bincount(self._ids[:, PERSON_ID])))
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

    def search(self, queries: Vectors, wanted: Sequence[int]) -> list[list[Hit]]:
        """For each query, its wanted number of different people, each by their best photo."""
        results: list[list[Hit]] = [[] for _ in wanted]
        pending = list(range(len(wanted))) if self.people else []
        depth = 2 * max(wanted)
        while pending:
            scores, rows = self._neighbours(queries[pending], min(depth, len(self._ids)))
            for query, score, row in zip(pending, scores, rows, strict=True):
                _, firsts = np.unique(self._ids[row, PERSON_ID], return_index=True)
                results[query] = [
                    Hit(photo_id=self._ids[row[n], PHOTO_ID], score=score[n])
                    for n in np.sort(firsts)[: wanted[query]]
                ]
            pending = [n for n in pending if len(results[n]) < min(wanted[n], self.people)]
            depth *= 8
        return results

    def _neighbours(self, queries: Vectors, depth: int) -> tuple[Vectors, NDArray[np.int64]]:
        on_gpu = self._mirror is not None and depth <= GPU_MOST_NEIGHBOURS
        index = self._mirror if self._mirror is not None and on_gpu else self._index
        scores, rows = index.search(queries, depth)
        return scores, rows
