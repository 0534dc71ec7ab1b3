"""Rows of a CSV or XLSX table, as people and spreadsheets save them, read one at a time."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from itertools import chain, islice
from typing import IO, Any

from sketchmodel.errors import BadList

SEPARATORS = ",;\t|"
# A title, notes and empty rows may stand above the header.
HEADER_WITHIN_ROWS = 50
SURPLUS = "(surplus)"

Cells = dict[str, str]


def column_name(heading: str) -> str:
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


def read_table(
    file: IO[bytes], name: str, required: Sequence[str], aliases: Mapping[str, str] | None = None
) -> Iterator[tuple[int, Cells]]:
    """Each row's line number and its filled cells by column. Cells past the header's width
    appear under SURPLUS, since they mean that the row's cells have shifted. An alias stands for
    its column where the header lacks the column's own name."""
    aliases = aliases or {}

    def columns(cells: Sequence[str]) -> list[str]:
        names = [column_name(cell) for cell in cells]
        return [each if aliases.get(each, each) in names else aliases[each] for each in names]

    try:
        for records in _workbook(file) if zipfile.is_zipfile(file) else _delimited(file):
            for _, cells in islice(records, HEADER_WITHIN_ROWS):
                if set(required) <= set(header := columns(cells)):
                    _refuse_repeats(name, header, {*required, *aliases.values()})
                    rows = (
                        (line, cells)
                        for line, cells in records
                        if columns(cells[:1]) != header[:1] or columns(cells) != header
                    )
                    yield from _by_column(name, rows, header)
                    return
    except UnicodeDecodeError:
        raise BadList(f"{name} is not UTF-8 text. Save it as 'CSV UTF-8' or as XLSX.") from None
    except csv.Error as error:
        raise BadList(f"{name} is not a well-formed CSV file: {error}.") from None
    raise BadList(f"{name} has no header row with the columns {' and '.join(required)}.")


def _refuse_repeats(name: str, header: list[str], known: set[str]) -> None:
    if repeated := sorted(column for column in known if header.count(column) > 1):
        raise BadList(f"{name} has more than one column that means '{repeated[0]}'.")


def _by_column(
    name: str, records: Iterable[tuple[int, list[str]]], header: list[str]
) -> Iterator[tuple[int, Cells]]:
    for line, cells in records:
        if any(_holds_rows(cell, len(header)) for cell in cells if "\n" in cell):
            raise BadList(f"{name} has a quote that is not closed, in or above line {line}.")
        columns = chain(header, [SURPLUS] * len(cells))
        if filled := {
            column: cell.strip()
            for column, cell in zip(columns, cells, strict=False)
            if cell.strip()
        }:
            yield line, filled


def _holds_rows(cell: str, width: int) -> bool:
    """An unclosed quote swallows the rows after it, which would vanish from every report."""
    later_lines = cell.splitlines()[1:]
    return any(line.count(mark) >= width - 1 for line in later_lines for mark in SEPARATORS)


def _delimited(file: IO[bytes]) -> Iterator[Iterator[tuple[int, list[str]]]]:
    """The file as read with each separator. The right one is the one that reveals the header."""
    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    for separator in SEPARATORS:
        text.seek(0)
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
        yield _numbered(reader)


def _numbered(reader: Any) -> Iterator[tuple[int, list[str]]]:
    for cells in reader:
        yield reader.line_num, cells


def _workbook(file: IO[bytes]) -> Iterator[Iterator[tuple[int, list[str]]]]:
    # Imported here because it is slow to load and most tables are CSV.
    import openpyxl

    try:
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
    except (KeyError, OSError, ValueError, zipfile.BadZipFile) as error:
        raise BadList(f"The workbook cannot be read. Save it as XLSX ({error}).") from None
    for sheet in workbook.worksheets:
        # Some writers record too small a sheet size, which would silently drop rows.
        sheet.reset_dimensions()
        yield (
            (line, [_shown(cell) for cell in row]) for line, row in enumerate(sheet.iter_rows(), 1)
        )


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, date):
        return (value.date() if isinstance(value, datetime) else value).isoformat()
    if isinstance(value, int | float) and value == int(value):
        # Excel keeps an id such as 00042 as the number 42 with the format 00000.
        zeros = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0
        return str(int(value)).zfill(zeros)
    return "" if value is None else str(value)
