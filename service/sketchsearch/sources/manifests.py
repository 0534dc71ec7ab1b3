"""A CSV or XLSX manifest: a row per photo."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from sketchmodel.tables import SURPLUS, Cells, read_table
from sketchsearch.errors import Invalid
from sketchsearch.sources import values
from sketchsearch.sources.entries import BadRow, DateOrder, Entry
from sketchsearch.sources.files import file_entries
from sketchsearch.sources.trees import Tree, read_file

SUFFIXES = (".csv", ".tsv", ".xlsx")
EYE_COLUMNS = ("left_eye_x", "left_eye_y", "right_eye_x", "right_eye_y")
COLUMNS = {
    "person": ("id", "person_id", "personid", "subject", "subject_id", "agency_id"),
    "photo": (
        "image",
        "file",
        "filename",
        "file_name",
        "path",
        "photo_path",
        "image_path",
        "photo_file",
    ),
    "name": ("full_name",),
    "first_name": ("given_name", "forename", "firstname"),
    "last_name": ("surname", "family_name", "lastname"),
    "sex": ("gender",),
    "birth_date": ("dob", "date_of_birth", "birthdate", "born"),
    "height": (),
    "height_cm": (),
    "tags": ("tag",),
    "collection": (),
    "taken_on": ("date", "photo_date", "date_taken", "taken", "capture_date"),
}
ALIASES = {alias: column for column, aliases in COLUMNS.items() for alias in (column, *aliases)}


def manifest_entries(
    tree: Tree, manifest: PurePosixPath, order: DateOrder | None
) -> Iterator[Entry]:
    try:
        read_file(tree, manifest, length=1)
    except BadRow as error:
        raise Invalid(f"{manifest.name}: {error}") from None
    with tree.open(manifest) as file:
        for line, cells in read_table(file, manifest.name, ["person", "photo"], ALIASES):
            source = f"line {line}: {cells.get('photo', '')}"
            try:
                details = _details(cells, order)
            except BadRow as error:
                yield Entry(source, {"person": cells.get("person")}, error=str(error))
                continue
            name = manifest.parent / cells["photo"].replace("\\", "/")
            ignored = frozenset(cells.keys() - COLUMNS.keys() - {*EYE_COLUMNS, ""})
            for entry in file_entries(tree, name, source, details):
                yield replace(entry, ignored_columns=ignored)


def _details(cells: Cells, order: DateOrder | None) -> dict[str, Any]:
    if SURPLUS in cells:
        raise BadRow(
            "The row has more cells than the header. Put quotes around text with separators."
        )
    for column in ("person", "photo"):
        if column not in cells:
            raise BadRow(f"The '{column}' cell is empty.")
    if re.fullmatch(r"\d[.,]\d+E\+\d+", cells["person"]):
        raise BadRow(
            f"A spreadsheet has rounded the id to {cells['person']}. Export the column as text."
        )
    name = cells.get("name") or f"{cells.get('first_name', '')} {cells.get('last_name', '')}"
    height = cells.get("height_cm") or cells.get("height", "")
    details: dict[str, Any] = {
        "person": cells["person"],
        "name": " ".join(name.split()),
        "sex": values.parse_sex(cells.get("sex", "")),
        "birth_date": values.parse_date(cells.get("birth_date", ""), order),
        "height_cm": values.parse_height(height, in_centimetres="height_cm" in cells),
        "tags": [tag.strip() for tag in re.split(r"[,;|\n]", cells.get("tags", "")) if tag.strip()],
        "collection": cells.get("collection"),
        "taken_on": values.parse_date(cells.get("taken_on", ""), order),
        "eyes": [cells[column].replace(",", ".") for column in EYE_COLUMNS if column in cells],
    }
    if len(details["eyes"]) not in (0, len(EYE_COLUMNS)):
        raise BadRow(f"Eye marks need all of {', '.join(EYE_COLUMNS)}.")
    return {name: value for name, value in details.items() if value}
