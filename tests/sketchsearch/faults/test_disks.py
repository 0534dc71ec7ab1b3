"""Full disks and damaged snapshots. A limit on file size makes a process's writes really fail."""

import itertools
import resource
import shutil
from contextlib import ExitStack, contextmanager

import pytest
from sqlalchemy import text

from tests.pictures import person, photo, sketch, zipped
from tests.services import eventually
from tests.sketchsearch.faults.systems import assert_try_later

needs_prlimit = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")


@contextmanager
def room(server, size):
    pid = server.process.pid
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


def empty_the_log(system):
    """SQLite's next writes then need new room."""
    with system.database.engine.connect() as connection:
        assert not connection.scalar(text("PRAGMA wal_checkpoint(TRUNCATE)"))


def ranking(system):
    found = system.api.search(sketch(1), k=200).json()
    return found["people_searched"], [(e["person"], e["score"]) for e in found["candidates"]]


@needs_prlimit
def test_the_disk_fills_at_each_step_of_an_enrolment(embedded):
    number = next(embedded.numbers)
    for size in itertools.count(0, 8192):
        empty_the_log(embedded)
        with room(embedded.server, size):
            answer = embedded.api.enrol(person(number), photo(number))
        if answer.status_code == 201:
            break
        assert_try_later(answer)
        assert person(number) not in embedded.api.people()
    assert size > len(photo(number))
    embedded.kept[number] = answer.json()["id"]
    embedded.check(number)


@needs_prlimit
def test_a_full_disk_refuses_what_it_cannot_record(embedded):
    number, api = max(embedded.kept), embedded.api
    with room(embedded.server, 0):
        assert_try_later(api.search(sketch(1)), embedded.erase(number))
        assert embedded.server.http.get("/healthz").is_success
    embedded.check(number)


@needs_prlimit
def test_an_erasure_with_no_room_for_the_rewrite_is_completed_later(embedded):
    embedded.expect_erased(number := next(embedded.erasable))
    empty_the_log(embedded)
    with room(embedded.server, 200_000):
        assert_try_later(embedded.erase(number))
        assert person(number) not in embedded.api.people()
        # Nor is there room for a new segment, and the old one holds the face.
        eventually(lambda: not embedded.snapshot_holds(embedded.erased[number]))
    eventually(embedded.snapshot_is_whole)
    embedded.check(number)


@needs_prlimit
def test_an_import_waits_for_room_and_fails_no_row(embedded):
    numbers, api = [next(embedded.numbers) for _ in range(3)], embedded.api
    archive = zipped({f"{person(n)}.jpg": photo(n) for n in numbers})
    with ExitStack() as full:
        with embedded.held_at("decoded", lambda: api.start_import(archive)) as started:
            job = started.result().json()["id"]
            full.enter_context(room(embedded.server, 0))
        assert_try_later(api.search(sketch(1)))
        assert api.admin("GET", f"/v1/imports/{job}").json()["done"] == 0
    rows = api.finished_rows(job)
    assert [row["status"] for row in rows] == ["enrolled"] * 3
    embedded.kept |= {number: row["photo_id"] for number, row in zip(numbers, rows, strict=True)}
    embedded.check(*numbers)


@needs_prlimit
@pytest.mark.parametrize("padding", [0, 2_000_000], ids=["small", "spooled to disk"])
def test_a_full_image_store_beside_a_sound_database(split, padding):
    number = next(split.numbers)
    content = photo(number) + bytes(padding)
    with room(split.server, 1000):
        assert_try_later(split.api.enrol(person(number), content), split.api.search(content))
    split.check(number)
    split.check(split.enrol(number))


def flip_a_byte(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 0xFF
    file.write_bytes(content)


DAMAGE = {
    "none": lambda files: None,
    "a flipped byte": lambda files: flip_a_byte(max(files, key=lambda f: f.stat().st_mtime_ns)),
    "an empty manifest": lambda files: files[0].with_name("manifest.json").write_text(""),
    "no folder": lambda files: shutil.rmtree(files[0].parents[1]),
    "set aside": lambda files: files[0].parent.rename(f"{files[0].parent}.bak"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_restart_finds_the_snapshot_damaged(embedded, damage):
    eventually(embedded.snapshot_is_whole)
    before, files = ranking(embedded), embedded.snapshot_files()
    embedded.server.kill()
    DAMAGE[damage](files)
    embedded.server.start()
    eventually(embedded.server.model, 20)
    assert ranking(embedded) == before
    rewritten = damage != "none"
    eventually(
        lambda: embedded.snapshot_is_whole() and (embedded.snapshot_files() != files) == rewritten,
        20,
    )


def test_an_old_snapshot_put_back_brings_nobody_back(embedded, tmp_path):
    eventually(embedded.snapshot_is_whole)
    folder = embedded.settings.data_dir / "index"
    shutil.copytree(folder, tmp_path / "old")
    embedded.expect_erased(number := next(embedded.erasable))
    assert embedded.erase(number).status_code == 204
    newcomer = embedded.enrol()
    embedded.server.kill()
    shutil.rmtree(folder)
    shutil.copytree(tmp_path / "old", folder)
    embedded.server.start()
    embedded.check(number, newcomer)


def test_a_snapshot_deleted_under_a_running_worker_is_written_again(embedded):
    eventually(embedded.snapshot_is_whole)
    shutil.rmtree(embedded.settings.data_dir / "index")
    embedded.check(max(embedded.kept))
    eventually(embedded.snapshot_is_whole, 20)


def test_a_worker_serves_with_nowhere_to_keep_a_snapshot(embedded):
    folder = embedded.settings.data_dir / "index"
    embedded.server.kill()
    shutil.rmtree(folder)
    # No folder can be made here, as on a full or read-only disk.
    folder.touch()
    embedded.server.start()
    try:
        eventually(embedded.server.model, 20)
        embedded.check(max(embedded.kept))
    finally:
        folder.unlink()
    eventually(embedded.snapshot_is_whole, 20)
