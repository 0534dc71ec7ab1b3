"""The per-row report, as a CSV that a spreadsheet opens without running or altering anything."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from sqlalchemy import select

from sketchsearch.database import Database
from sketchsearch.imports.models import ImportRow

COLUMNS = ("number", "source", "person", "status", "photo_id", "message")
CHUNK_ROWS = 2000
# Formulas, also after a separator that another locale's spreadsheet would split at; and ids
# that would lose their leading zeros or last digits as numbers.
_ALTERED = re.compile(r"(?:^|(?<=[;\t]))(?=[\s\"]*[=+\-@])|^(?=0\d+$|\d{12,}$|\d+[eE]\d+$)")


def report(database: Database, job_id: int) -> Iterator[str]:
    # Without a byte-order mark Excel does not read the file as UTF-8.
    yield "\ufeff" + _lines([COLUMNS])
    query = select(*(getattr(ImportRow, name) for name in COLUMNS)).where(
        ImportRow.import_id == job_id
    )
    last = 0
    while True:
        with database.read() as session:
            rows = session.execute(
                query.where(ImportRow.number > last).order_by(ImportRow.number).limit(CHUNK_ROWS)
            ).all()
        if not rows:
            return
        yield _lines(
            [_ALTERED.sub("'", cell) if isinstance(cell, str) else cell for cell in row]
            for row in rows
        )
        last = rows[-1].number


def _lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
