"""The lists of images that training and evaluation read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from sketchmodel.errors import BadList
from sketchmodel.tables import SURPLUS, read_table

SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}


@dataclass(frozen=True)
class Row:
    source: Path
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        if column not in self.cells:
            raise self.fault(f"'{column}' is empty")
        return self.cells[column]

    def has(self, column: str) -> bool:
        return column in self.cells

    def file(self, column: str) -> Path:
        path = self.source.parent / self[column].replace("\\", "/")
        if not path.is_file():
            raise self.fault(f"there is no file {path}")
        return path

    def fault(self, message: str) -> BadList:
        return BadList(f"{self.source}, line {self.line}: {message}.")


def read_list(source: Path, columns: Sequence[str]) -> list[Row]:
    with source.open("rb") as file:
        rows = [Row(source, *row) for row in read_table(file, str(source), columns)]
    if not rows:
        raise BadList(f"{source} has no rows.")
    if shifted := next((row for row in rows if row.has(SURPLUS)), None):
        raise shifted.fault("there are more cells than the header has")
    return rows


def is_hidden(path: PurePath) -> bool:
    """Whether this is clutter that an operating system or Office left."""
    return any(part.startswith((".", "~$")) or part.lower() in SYSTEM_FILES for part in path.parts)


def image_files(folder: Path) -> Iterator[tuple[str, Path]]:
    """Each file with its person: the name of its top subfolder or, failing that, its own."""
    for file in sorted(folder.rglob("*")):
        relative = file.relative_to(folder)
        if file.is_file() and not is_hidden(relative):
            yield (relative.parts[0] if len(relative.parts) > 1 else file.stem), file
