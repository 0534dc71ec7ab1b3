"""Which photos to draw, and where each drawing goes."""

import os
from pathlib import Path

from PIL import Image

from sketchmodel.errors import BadList
from sketchmodel.lists import image_files, read_list
from sketchmodel.mrnf.artist import NOTICE

LIST_SUFFIXES = {".csv", ".tsv", ".xlsx"}


def plan_drawings(source: Path, out: Path) -> dict[Path, Path]:
    """Each photo's drawing. Nothing but an earlier drawing is ever replaced."""
    photos = _photos(source, out.resolve())
    if not photos:
        raise BadList(f"{source} holds no photos.")
    plan = {photo: out / f"{photo.stem}.png" for photo in photos}
    if _clash(plan):
        # As where each person's folder has a front.jpg.
        root = os.path.commonpath([photo.parent for photo in photos])
        plan = {photo: out / photo.relative_to(root).with_suffix(".png") for photo in photos}
    if clash := _clash(plan):
        raise BadList(f"Two photos would both be drawn to {clash}. Rename one.")
    for target in plan.values():
        if target.exists() and not _is_drawing(target):
            raise BadList(f"{target} exists and is no synthetic sketch. Choose another folder.")
    return plan


def _photos(source: Path, out: Path) -> list[Path]:
    source = Path(os.path.normpath(source.absolute()))
    if source.is_dir():
        return [
            file
            for _, file in image_files(source)
            if file.suffix.lower() not in LIST_SUFFIXES
            and not (file.resolve().is_relative_to(out) and _is_drawing(file))
        ]
    if source.suffix.lower() in LIST_SUFFIXES:
        return [Path(os.path.normpath(row.file("photo"))) for row in read_list(source, ["photo"])]
    return [source]


def _clash(plan: dict[Path, Path]) -> Path | None:
    """Names that differ only in case are one file on some systems."""
    owners: dict[str, Path] = {}
    for photo, target in plan.items():
        if owners.setdefault(str(target).casefold(), photo) != photo:
            return target
    return None


def _is_drawing(file: Path) -> bool:
    try:
        with Image.open(file, formats=["PNG"]) as image:
            return bool(image.info.get("Description") == NOTICE)
    except OSError:
        return False
