import json
import os
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from sketchmodel.lists import read_list

Item = TypeVar("Item")


def report(work: str, result: str) -> None:
    print(f"| {work} | {result} |", flush=True)


def milliseconds(seconds: Iterable[float], percentile: float = 50) -> float:
    return 1000 * float(np.percentile(list(seconds), percentile))


def time_each(action: Callable[[Item], object], items: Iterable[Item]) -> list[float]:
    seconds = []
    for item in items:
        started = time.perf_counter()
        action(item)
        seconds.append(time.perf_counter() - started)
    return seconds


def files_of(listing: Path, column: str) -> list[Path]:
    return [row.file(column).resolve() for row in read_list(listing, [column])]


def ask_peer(python: Path, files: list[Path], **request: Any) -> dict[str, float]:
    """With a process for each core, one thread each is the peer's fastest setting."""
    answer = subprocess.check_output(
        [python, "-P", Path(__file__).parents[1] / "dlib_peer.py"],
        input=json.dumps({"files": [str(file) for file in files], **request}),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        text=True,
    )
    return dict(json.loads(answer))
