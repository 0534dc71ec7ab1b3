import hashlib

import pypdfium2

from tests.pictures import photo, sketch, zipped


def pages_of(response):
    document = pypdfium2.PdfDocument(response.content)
    return [" ".join(page.get_textpage().get_text_range().split()) for page in document]


def test_the_report_holds_the_whole_record(api):
    names = {1: "Zoë Ωμέγα Жук", 2: "李雷", 3: "שלום", 4: "Never Asked"}
    rows = [f"p{n},{n}.jpg,{names.get(n, '')}" for n in range(1, 51)]
    api.run_import(
        zipped(
            {
                "m.csv": "\n".join(["person,photo,name", *rows]),
                **{f"{n}.jpg": photo(n) for n in range(1, 51)},
            }
        )
    )
    search = api.search(
        sketch(1),
        sketch(2),
        eyes=["73,119,127,119", "auto"],
        sex="male",
        purpose="<b>**Robbery** {nb}",
    ).json()
    path, rank_of = (
        f"/v1/searches/{search['id']}",
        {each["person"]: each["rank"] for each in search["candidates"]},
    )
    api.call(
        "investigator", "PATCH", "/v1/cases/1", json={"members": ["investigator", "colleague"]}
    )
    for n in (1, 2, 3):
        assert (
            api.call("investigator", "POST", f"{path}/candidates/{rank_of[f'p{n}']}/name").json()[
                "name"
            ]
            == names[n]
        )
    api.call(
        "investigator",
        "PUT",
        f"{path}/candidates/1/mark",
        json={"verdict": "lead", "note": "Same scar"},
    )
    api.call("investigator", "POST", f"{path}/reviews")

    blind = " ".join(pages_of(api.call("colleague", "GET", f"{path}/report.pdf")))
    assert ("Withheld" in blind, "scar" in blind, "Lead at" in blind) == (True, False, False)

    assert names[1] not in blind

    api.call("colleague", "POST", f"{path}/reviews")
    api.admin("DELETE", "/v1/people/p50")
    pages = pages_of(api.call("colleague", "GET", f"{path}/report.pdf"))
    assert all("Investigative lead, not an identification" in page for page in pages)
    whole = " ".join(pages)
    for expected in (
        hashlib.sha256(sketch(2)).hexdigest(),
        "marked the eyes at (73, 119) and (127, 119)",
        "recorded sex male",
        search["model_id"],
        "50 of 50",
        "<b>**Robbery** {nb}",
        "UTC by investigator",
        "lead (Same scar)",
        "No candidate.",
        "Reviewers disagree",
        "Rank 50,",
        "Erased since",
        "do not predict results",
        names[1],
        "[cannot be printed: U+674E U+96F7]",
        "U+05E9",
    ):
        assert expected in whole
    assert "Never Asked" not in whole
    assert "Id p50" not in whole
