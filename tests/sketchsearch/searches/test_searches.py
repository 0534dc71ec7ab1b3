from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sketchsearch.demo import FACES
from tests.pictures import blank, opened, person, photo, saved, sketch


def test_a_search_gives_fifty_people_exactly_as_evaluation_ranks_them(api, matcher):
    api.fill(60)
    response = api.search(sketch(7))
    assert response.status_code == 201
    result = response.json()
    gallery = matcher.encode_files(
        [FACES / "photos" / f"{person(n)}.jpg" for n in range(1, 61)], "photo"
    )
    scores = (
        np.array(gallery) @ matcher.encode_files([FACES / "sketches" / "demo-007.jpg"], "sketch")[0]
    )
    assert [each["rank"] for each in result["candidates"]] == list(range(1, 51))
    np.testing.assert_allclose(
        [each["score"] for each in result["candidates"]], np.sort(scores)[::-1][:50], atol=2e-3
    )
    assert (result["candidates"][0]["person"], result["people_searched"]) == ("demo-007", 60)
    assert "not identifications" in result["notice"]

    api.enrol("later", photo(7))
    assert api.call("investigator", "GET", f"/v1/searches/{result['id']}").json() == result
    assert api.call("investigator", "GET", result["sketches"][0]["url"]).content == sketch(7)


def test_one_persons_many_photos_crowd_nobody_out(api):
    api.fill(4)
    api.enrol("demo-001", photo(20))
    for quality in range(70, 90):
        api.enrol("demo-001", saved(opened(photo(1)), "JPEG", quality=quality))
    candidates = api.search(sketch(1), k=3).json()["candidates"]
    assert len({each["person"] for each in candidates}) == 3
    assert api.search(sketch(20), k=1).json()["candidates"][0]["photo_id"] == 5


def test_empty_and_tiny_galleries(api):
    assert api.found(1) == []
    api.enrol("only", photo(2))
    assert api.found(1) == ["only"]


def test_several_sketches_are_fused_and_a_bad_one_is_named(api):
    api.fill(10)
    fused = api.search(sketch(1), sketch(2)).json()["candidates"]
    assert {each["person"] for each in fused[:2]} == {"demo-001", "demo-002"}
    refusal = api.search(sketch(1), blank())
    assert (refusal.status_code, refusal.json()["detail"]) == (
        422,
        "Sketch 2: No face was found in the image.",
    )
    assert api.audit(action="search")[-1]["outcome"] == "failed"


def test_a_search_needs_a_case_and_sane_numbers(api, stored_files):
    for name, response in [
        ("case", api.search(sketch(1), case="")),
        ("case", api.search(sketch(1), case="  ")),
        ("k", api.search(sketch(1), k=0)),
        ("sketch", api.search()),
        ("sketch", api.search(*[sketch(1)] * 11)),
    ]:
        assert (response.status_code, response.json()["detail"].split(":")[0]) == (422, name)
    assert stored_files() == []


def test_searches_at_the_same_moment_get_their_own_answers(api):
    api.fill(12)
    with ThreadPoolExecutor(12) as pool:
        firsts = [found[0] for found in pool.map(api.found, range(1, 13))]
    assert firsts == [person(n) for n in range(1, 13)]
