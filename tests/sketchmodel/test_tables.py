import io
from datetime import datetime

import openpyxl
import pytest

from sketchmodel.errors import BadList
from sketchmodel.tables import read_table


def rows(content):
    return [cells for _, cells in read_table(io.BytesIO(content), "list", ["person", "photo"])]


@pytest.mark.parametrize(
    "text",
    [
        "person,photo\n007,é.jpg\n",
        "\ufeffPerson;PHOTO\r\n007;é.jpg\r\n",
        "sep=;\nperson;photo\n007;é.jpg",
        "Export, March\n\nperson\tphoto\n\n\t\n007\té.jpg\n",
        '"photo" , "person",\r"é.jpg", 007 ,\r',
        "person,photo\nperson,photo\n007,é.jpg\n",
    ],
)
def test_csv_as_people_save_it(text):
    assert rows(text.encode()) == [{"person": "007", "photo": "é.jpg"}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("person,photo\nRené,a.jpg".encode("cp1252"), "UTF-8"),
        (b'person,photo,name\n1,a.jpg,"Ann\n2,b.jpg,Bo\n', "quote that is not closed"),
        (b"who,what\n1,a.jpg", "no header row"),
        (b"person,photo,Person\n1,a.jpg,2", "more than one column"),
    ],
)
def test_an_unreadable_table_names_the_cause(content, cause):
    with pytest.raises(BadList, match=cause):
        rows(content)


def test_a_workbook_gives_cells_as_excel_shows_them():
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet()
    for row in (
        ["Bookings"],
        [],
        ["Person", "Photo", "Born"],
        [42, "a.jpg", datetime(1980, 4, 3)],
        [],
        ["0043", "b.jpg"],
    ):
        sheet.append(row)
    sheet["A4"].number_format = "00000"
    workbook.save(content := io.BytesIO())
    assert rows(content.getvalue()) == [
        {"person": "00042", "photo": "a.jpg", "born": "1980-04-03"},
        {"person": "0043", "photo": "b.jpg"},
    ]
