import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.installation import COMMAND, Caller, Installation, search_body
from bench.speed.common import ask_peer, milliseconds, report, time_each

INVESTIGATORS = 32
PAUSE_SECONDS = 0.1


def search_each(installation: Installation, sketches: list[Path], pause: float = 0) -> list[float]:
    caller = Caller(installation)

    def search(body: tuple[str, bytes]) -> None:
        status = caller.send("POST", "/v1/searches", body)
        assert status == 201, f"A search was answered with {status}"

    seconds = []
    for sketch in sketches:
        seconds += time_each(search, [search_body(sketch)])
        time.sleep(pause)
    return seconds


def alone(installation: Installation, label: str, sketches: list[Path]) -> float:
    seconds = search_each(installation, sketches)
    median, slow = milliseconds(seconds), milliseconds(seconds, 99)
    report(label, f"median {median:.1f} ms; p99 {slow:.1f} ms, {slow / median:.1f}x the median")
    return median


def against_peer(installation: Installation, peer: Path, sketches: list[Path], size: int) -> None:
    median = alone(installation, f"One search over {size:,}", sketches)
    shares = [sketches[n::INVESTIGATORS] * 2 for n in range(INVESTIGATORS)]
    with ThreadPoolExecutor(INVESTIGATORS) as pool:
        started = time.perf_counter()
        count = sum(map(len, pool.map(lambda own: search_each(installation, own), shares)))
        ours = count / (time.perf_counter() - started)
    theirs = ask_peer(peer, sketches, gallery=size)
    their_median, their_rate = 1000 * theirs["median"], theirs["per_second"]
    report(
        "The peer's encode and search",
        f"median {their_median:.1f} ms; {their_median / median:.1f}x ours",
    )
    report(
        f"{INVESTIGATORS} investigators at once",
        f"{ours:.0f} searches/s, no errors; peer {their_rate:.0f}; {ours / their_rate:.1f}x",
    )


def during_import(installation: Installation, sketches: list[Path], listing: Path) -> None:
    def imported() -> int:
        return int(
            installation.client.request("GET", "/v1/imports?limit=1").json()["items"][0]["done"]
        )

    idle = milliseconds(search_each(installation, sketches, PAUSE_SECONDS))
    command = [*COMMAND, "enroll", str(listing)]
    with subprocess.Popen(command, env=installation.env, stdout=subprocess.DEVNULL) as importing:
        time.sleep(3)
        started, before = time.perf_counter(), imported()
        busy = milliseconds(search_each(installation, sketches, PAUSE_SECONDS))
        rate = (imported() - before) / (time.perf_counter() - started)
        assert importing.poll() is None, "The import ended before the searches"
        time.sleep(2)
        started, before = time.perf_counter(), imported()
        time.sleep(3)
        undisturbed = (imported() - before) / (time.perf_counter() - started)
    report(
        f"A search every {PAUSE_SECONDS} s during an import",
        f"median {busy:.1f} ms; idle {idle:.1f} ms; {busy / idle:.1f}x. "
        f"The import does {rate:.0f} photos/s meanwhile, and {undisturbed:.0f} after",
    )
