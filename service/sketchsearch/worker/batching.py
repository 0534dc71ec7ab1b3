import itertools
import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from queue import Empty, PriorityQueue
from typing import Generic, TypeVar

from sketchsearch.errors import Unavailable

Job = TypeVar("Job")
Result = TypeVar("Result")


class Batcher(Generic[Job, Result]):
    """Runs jobs from many threads on one, together with whatever else is waiting.

    It never waits for a batch to fill: batches form by themselves while it is busy.
    """

    def __init__(self, handle: Callable[[list[Job]], Sequence[Result]], size: int) -> None:
        self._handle, self._size = handle, size
        self._queue: PriorityQueue[tuple[float, int, tuple[Job, Future[Result]] | None]]
        self._queue = PriorityQueue()
        self._arrivals = itertools.count()
        self._door = threading.Lock()
        self._closed = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def submit(self, job: Job, *, urgent: bool = False) -> Future[Result]:
        future: Future[Result] = Future()
        with self._door:
            if self._closed:
                raise Unavailable("The worker is shutting down.")
            self._queue.put((not urgent, next(self._arrivals), (job, future)))
        return future

    def close(self) -> None:
        """Finishes the jobs already accepted."""
        with self._door:
            self._closed = True
            self._queue.put((math.inf, next(self._arrivals), None))
        self._thread.join()

    def _run(self) -> None:
        while self._run_batch():
            pass

    def _run_batch(self) -> bool:
        entries = [self._queue.get()[2]]
        try:
            while len(entries) < self._size:
                entries.append(self._queue.get_nowait()[2])
        except Empty:
            pass
        if batch := [entry for entry in entries if entry]:
            try:
                results = self._handle([job for job, _ in batch])
            except Exception as error:
                for _, future in batch:
                    future.set_exception(error)
            else:
                for (_, future), result in zip(batch, results, strict=True):
                    future.set_result(result)
        return None not in entries
