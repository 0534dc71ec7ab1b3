import numpy as np

from tests.pictures import opened, photo, sketch


def test_a_photo_is_drawn_marked_audited_not_stored_and_gone_after_erasure(api, stored_files):
    api.fill(2)
    assert api.call("investigator", "GET", "/v1/photos/1/sketch").status_code == 403
    found = api.search(sketch(1), k=1).json()["candidates"][0]
    url = f"/v1/photos/{found['photo_id']}/sketch"
    assert api.call(None, "GET", url).status_code == 401
    assert api.call("colleague", "GET", url).status_code == 403
    assert api.audit(action="view-photo") == []
    files = stored_files()

    answer = api.call("investigator", "GET", url)

    assert answer.headers["content-type"] == "image/png"
    assert answer.headers["cache-control"] == "no-store"
    picture = opened(answer.content)
    assert picture.info["Description"].startswith("Synthetic")
    band = np.asarray(picture)[-14:]
    assert (np.median(band), band.max() > 200) == (0, True)
    [event] = api.audit(action="view-photo")
    assert (event["user"], event["person"]) == ("investigator", "demo-001")
    assert stored_files() == files
    assert api.admin("DELETE", "/v1/people/demo-001").status_code == 204
    assert api.admin("GET", url).status_code == 404


def test_the_drawing_is_a_likeness_of_the_person(api):
    api.fill(60)
    enrolled = api.enrol("stranger", photo(77)).json()
    drawing = api.admin("GET", f"/v1/photos/{enrolled['id']}/sketch").content
    assert np.median(opened(drawing)) > 200
    assert api.search(drawing).json()["candidates"][0]["person"] == "stranger"
