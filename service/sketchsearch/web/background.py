"""The API's own thread: it advances imports and deletes loose files."""

import logging
import threading

from sketchsearch.context import Context
from sketchsearch.errors import Unavailable
from sketchsearch.imports.processing import process_batch

log = logging.getLogger(__name__)
IDLE_SECONDS = 2.0


class Background:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._work_waiting, self._closing = threading.Event(), False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._work_waiting.set()

    def close(self) -> None:
        self._closing = True
        self.wake()
        self._thread.join()

    def _run(self) -> None:
        while not self._closing:
            self._work_waiting.clear()
            try:
                self._context.store.sweep()
                if process_batch(self._context):
                    continue
            except Unavailable as error:
                log.warning("Imports are waiting: %s", error)
            except Exception:
                log.exception("Background work failed and will be tried again")
            if not self._closing:
                self._work_waiting.wait(IDLE_SECONDS)
