"""kill -9 while a request is held still at a chosen place, so that no case depends on luck."""

import httpx2
import pytest

from tests.pictures import person, photo, sketch, zipped
from tests.services import eventually
from tests.sketchsearch.faults.systems import assert_try_later


class Enrolling:
    def __init__(self, system):
        self.system, self.number = system, next(system.numbers)

    def send(self):
        return self.system.api.enrol(person(self.number), photo(self.number))

    def times_done(self):
        entries = self.system.api.audit(action="enrol", person=person(self.number))
        assert (person(self.number) in self.system.api.people()) == bool(entries)
        return len(entries)

    def finish(self):
        self.system.enrol(self.number)


class Searching:
    def __init__(self, system):
        self.system, self.number = system, max(system.kept)
        self._before = self._count()

    def send(self):
        return self.system.api.search(sketch(1))

    def times_done(self):
        return self._count() - self._before

    def finish(self):
        pass

    def _count(self):
        api = self.system.api
        saved = api.call("investigator", "GET", "/v1/searches?limit=1000").json()["items"]
        assert len(saved) == len(api.audit(action="search"))
        return len(saved)


class Erasing:
    def __init__(self, system):
        self.system, self.number = system, next(system.erasable)
        system.expect_erased(self.number)
        assert system.snapshot_holds(system.erased[self.number])

    def send(self):
        return self.system.erase(self.number)

    def times_done(self):
        entries = self.system.api.audit(action="erase-person", person=person(self.number))
        assert (person(self.number) in self.system.api.people()) != bool(entries)
        return len(entries)

    def finish(self):
        if not self.times_done():
            assert self.send().status_code == 204


def assert_whole_or_not_at_all(work, done):
    eventually(work.system.server.model)
    assert work.times_done() == done
    work.finish()
    work.system.check(work.number)


@pytest.mark.parametrize(
    ("installation", "kind", "place"),
    [
        ("embedded", Enrolling, "file-written"),
        ("embedded", Enrolling, "uncommitted"),
        ("embedded", Enrolling, "committed"),
        ("embedded", Searching, "uncommitted"),
        ("embedded", Erasing, "uncommitted"),
        ("embedded", Erasing, "committed"),
        ("split", Enrolling, "uncommitted"),
        ("split", Searching, "uncommitted"),
        ("split", Erasing, "committed"),
    ],
)
def test_the_api_is_killed(request, installation, kind, place):
    system = request.getfixturevalue(installation)
    work = kind(system)
    with system.held_at(place, work.send) as answer:
        system.server.kill()
    assert isinstance(answer.exception(), httpx2.TransportError)
    system.server.start()
    assert_whole_or_not_at_all(work, done=place == "committed")


@pytest.mark.parametrize(
    ("kind", "place"), [(Enrolling, "decoded"), (Searching, "ranked"), (Erasing, "segment-written")]
)
def test_the_worker_is_killed(split, kind, place):
    work = kind(split)
    with split.held_at(place, work.send) as answer:
        split.worker.kill()
    if kind is Erasing:
        # It needs no worker, which died with the face still in its snapshot.
        assert answer.result().status_code == 204
        assert split.snapshot_holds(split.erased[work.number])
    else:
        assert_try_later(answer.result())
    assert_try_later(split.api.search(sketch(1)), split.server.http.get("/readyz"))
    split.worker.start()
    assert_whole_or_not_at_all(work, done=kind is Erasing)


@pytest.mark.parametrize(
    ("kind", "place"),
    [
        (Enrolling, "uncommitted"),
        (Searching, "ranked"),
        (Erasing, "uncommitted"),
        (Erasing, "committed"),
    ],
)
def test_postgresql_is_killed(split, postgres, kind, place):
    work = kind(split)
    with split.held_at(place, work.send) as answer:
        postgres.kill()
    try:
        assert_try_later(answer.result(), split.api.search(sketch(1)))
    finally:
        postgres.start()
    assert_whole_or_not_at_all(work, done=place == "committed")


def test_an_import_outlasts_the_loss_of_postgresql_in_the_middle_of_a_batch(split, postgres):
    numbers = [next(split.numbers) for _ in range(3)]
    archive = zipped({f"{person(n)}.jpg": photo(n) for n in numbers})
    with split.held_at("decoded", lambda: split.api.start_import(archive)) as started:
        job = started.result().json()["id"]
        postgres.kill()
    postgres.start()
    rows = split.api.finished_rows(job)
    assert [row["status"] for row in rows] == ["enrolled"] * 3
    split.kept |= {number: row["photo_id"] for number, row in zip(numbers, rows, strict=True)}
    split.check(*numbers)
