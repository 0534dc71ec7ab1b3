import re


def test_the_api_docs_need_nothing_from_outside(api):
    page = api.http.get("/").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) == 3
    assert all(asset.startswith("/") and api.http.get(asset).is_success for asset in assets)
    assert "://" not in page


def test_an_unknown_path_is_a_problem_too(api):
    response = api.http.get("/nowhere")
    assert (response.headers["Content-Type"], response.json()["code"]) == (
        "application/problem+json",
        "not-found",
    )
