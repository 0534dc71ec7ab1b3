"""Mixed work on a gallery of steady size, to show whether the service's memory stays flat.

python -m bench.soak --minutes 10
"""

import argparse
import io
import itertools
import statistics
import tempfile
import threading
import time
import zipfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

from bench.installation import Installation
from sketchsearch.cli.client import Client
from sketchsearch.demo import FACES

PHOTOS, SKETCHES = (sorted((FACES / kind).iterdir()) for kind in ("photos", "sketches"))
SAMPLES = 20
IMPORT_ROWS = 10


def search(client: Client, turn: int) -> None:
    files = {"sketch": SKETCHES[turn % len(SKETCHES)].read_bytes()}
    form = {"case": "soak", **({"sex": "female"} if turn % 2 else {})}
    client.request("POST", "/v1/searches", data=form, files=files)


def review(client: Client, turn: int) -> None:
    # Nobody erases the people of this collection, so each thumbnail is still there.
    files = {"sketch": SKETCHES[turn % len(SKETCHES)].read_bytes()}
    form = {"case": "soak", "k": 10, "collection": "steady"}
    found = client.request("POST", "/v1/searches", data=form, files=files).json()
    for candidate in found["candidates"]:
        client.request("GET", candidate["thumbnail_url"])
    path = f"/v1/searches/{found['id']}"
    client.request("PUT", f"{path}/candidates/1/mark", json={"verdict": "excluded"})
    client.request("POST", f"{path}/reviews")


def enrol(client: Client, person: str, photo: Path, collection: str) -> None:
    form = {"person": person, "collection": collection}
    client.request("POST", "/v1/photos", data=form, files={"photo": photo.read_bytes()})


def enrol_correct_and_erase(client: Client, turn: int) -> None:
    enrol(client, person := f"single-{turn}", PHOTOS[turn % len(PHOTOS)], "passing")
    client.request("PATCH", f"/v1/people/{person}", json={"sex": "male"})
    client.request("DELETE", f"/v1/people/{person}")


def import_and_erase(client: Client, turn: int) -> None:
    people, content = [f"imported-{turn}-{row}" for row in range(IMPORT_ROWS)], io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        rows = [f"{person},{person}.jpg,passing" for person in people]
        archive.writestr("people.csv", "\n".join(["person,photo,collection", *rows]))
        for number, person in enumerate(people, turn * IMPORT_ROWS):
            archive.write(PHOTOS[number % len(PHOTOS)], f"{person}.jpg")
    job = client.request("POST", "/v1/imports", files={"file": ("a.zip", content.getvalue())})
    path = f"/v1/imports/{job.json()['id']}"
    while client.request("GET", path).json()["state"] != "finished":
        time.sleep(0.1)
    for person in people:
        client.request("DELETE", f"/v1/people/{person}")
    client.request("DELETE", path)


WORK = (search, review, enrol_correct_and_erase, import_and_erase)


def soak(installation: Installation, seconds: float) -> None:
    """One client for each kind of work. The first request that fails ends the run."""
    done, stop = Counter[str](), threading.Event()
    server, minutes, megabytes = installation.server, [], []

    def repeat(work: Callable[[Client, int], None]) -> None:
        for turn in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            work(installation.client, turn)
            done[work.__name__] += 1

    names = [work.__name__ for work in WORK]
    print("minutes", "resident MB", "open files", "threads", *names, sep="\t")
    with ThreadPoolExecutor(len(WORK)) as pool:
        started, clients = time.monotonic(), [pool.submit(repeat, work) for work in WORK]
        try:
            for _ in range(SAMPLES):
                for failed in wait(clients, seconds / SAMPLES, FIRST_EXCEPTION).done:
                    failed.result()
                minutes.append((time.monotonic() - started) / 60)
                megabytes.append(server.memory_info().rss / 1e6)
                held = f"{megabytes[-1]:.0f}", server.num_fds(), server.num_threads()
                counts = (done[name] for name in names)
                print(f"{minutes[-1]:.1f}", *held, *counts, sep="\t", flush=True)
        finally:
            stop.set()
    # The first half fills caches and thread pools.
    slope, _ = statistics.linear_regression(minutes[SAMPLES // 2 :], megabytes[SAMPLES // 2 :])
    print(f"Peak {max(megabytes):.0f} MB; {slope:+.1f} MB a minute over the second half.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    seconds = 60 * parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as folder:
        installation = Installation(Path(folder))
        with installation.serving():
            for photo in PHOTOS:
                enrol(installation.client, photo.stem, photo, "steady")
            soak(installation, seconds)


if __name__ == "__main__":
    main()
