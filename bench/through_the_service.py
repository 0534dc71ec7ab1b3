"""Enrols a gallery into a fresh service with the CLI, and searches every probe through REST.

Usage: python -m bench.through_the_service GALLERY.csv PROBES.csv...
"""

import os
import secrets
import shutil
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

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


def time_result_pages(client: Client, searches: list[str]) -> None:
    """From opening a saved search in Chromium until its 50 thumbnails are there."""
    complete = """[...document.querySelectorAll('.candidate img')]
        .filter((each) => each.naturalWidth).length == 50"""
    password = secrets.token_urlsafe()
    client.request("PATCH", "/v1/users/bench", json={"password": password})
    seconds = []
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=quiet
        ).new_page()
        page.request.post(
            f"{client.url}/auth/sign-in", data={"name": "bench", "password": password}
        )
        for search in searches:
            page.goto("about:blank")
            started = time.perf_counter()
            page.goto(f"{client.url}/#/searches/{search}")
            while not page.evaluate(complete):
                assert time.perf_counter() < started + 30, "the page did not complete"
                time.sleep(0.03)
            seconds.append(time.perf_counter() - started)
    print(f"A result page took {statistics.median(seconds):.2f} s, at most {max(seconds):.2f} s")


def timed(label: str, client: Client, method: str, path: str) -> None:
    started = time.perf_counter()
    client.request(method, path)
    print(f"{label} took {time.perf_counter() - started:.2f} s")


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
            searches = [
                each["id"]
                for each in client.request("GET", "/v1/searches?limit=10").json()["items"]
            ]
            time_result_pages(client, searches)
            timed("A PDF report", client, "GET", f"/v1/searches/{searches[0]}/report.pdf")
            timed("An erasure", client, "DELETE", "/v1/photos/1")
        finally:
            server.terminate()


if __name__ == "__main__":
    with TemporaryDirectory() as data_dir:
        main(Path(sys.argv[1]), [Path(each) for each in sys.argv[2:]], data_dir)
