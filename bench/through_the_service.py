"""Enrols a gallery into a fresh service with the CLI, and searches every probe through REST.

Usage: python -m bench.through_the_service GALLERY.csv PROBES.csv...
"""

import os
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from sketchmodel.lists import read_list
from sketchsearch.cli.client import Client
from sketchsearch.cli.search import post_search
from sketchsearch.errors import ServiceError, Unavailable

COMMAND = [sys.executable, "-m", "sketchsearch"]


def run(*arguments: str) -> str:
    return subprocess.check_output([*COMMAND, *arguments], text=True).strip()


def search_all(client: Client, probes: Path) -> None:
    ranks, seconds, refused = [], [], 0
    rows = read_list(probes, ["person", "sketch"])
    for row in rows:
        started = time.perf_counter()
        try:
            candidates = post_search(client, [row.file("sketch")], "benchmark").json()["candidates"]
        except Unavailable:
            raise
        except ServiceError:
            refused += 1
            continue
        seconds.append(time.perf_counter() - started)
        ranks += [each["rank"] for each in candidates if each["person"] == row["person"]]
    rates = ", ".join(
        f"rank-{k} {100 * sum(rank <= k for rank in ranks) / len(rows):.2f}" for k in (1, 10, 50)
    )
    print(
        f"{probes.name}: {rates}; {refused} refused; "
        f"median {1000 * statistics.median(seconds):.0f} ms"
    )


def main(gallery: Path, probe_lists: list[Path], folder: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    # Empty values keep the benchmark out of any real installation that the environment names.
    settings = {
        "DATA_DIR": folder,
        "URL": url,
        "DATABASE_URL": "",
        "WORKER_URL": "",
        "SECRETS_DIR": "",
    }
    os.environ.update({f"SKETCHSEARCH_{name}": value for name, value in settings.items()})
    run("user", "add", "bench", "--role", "admin", "--role", "investigator")
    key = os.environ["SKETCHSEARCH_API_KEY"] = run("key", "create", "bench")
    client = Client(url, key)
    with subprocess.Popen([*COMMAND, "serve", "--port", str(port)]) as server:
        try:
            client.request("GET", "/readyz", patience_seconds=60)
            started = time.perf_counter()
            print(run("enroll", str(gallery)))
            print(f"Enrolment took {time.perf_counter() - started:.1f} s")
            for probes in probe_lists:
                search_all(client, probes)
            started = time.perf_counter()
            client.request("DELETE", "/v1/photos/1")
            print(f"An erasure took {time.perf_counter() - started:.2f} s")
        finally:
            server.terminate()


if __name__ == "__main__":
    with TemporaryDirectory() as data_dir:
        main(Path(sys.argv[1]), [Path(each) for each in sys.argv[2:]], data_dir)
