import threading

import pytest

from sketchsearch.errors import Unavailable
from sketchsearch.worker.batching import Batcher


def test_jobs_that_wait_are_batched_with_urgent_ones_first():
    started, release, batches = threading.Event(), threading.Event(), []

    def handle(jobs):
        started.set()
        release.wait()
        batches.append(jobs)
        return [10 // job for job in jobs]

    batcher = Batcher(handle, size=3)
    failing = batcher.submit(0)
    started.wait()
    futures = [batcher.submit(job, urgent=job == 5) for job in (1, 2, 3, 5)]
    release.set()
    batcher.close()
    assert batches == [[0], [5, 1, 2], [3]]
    assert isinstance(failing.exception(), ZeroDivisionError)
    assert [future.result() for future in futures] == [10, 5, 3, 2]
    with pytest.raises(Unavailable):
        batcher.submit(1)
