"""A tree of files, where a manifest or the names say who is who."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePosixPath

from sketchsearch.errors import Invalid
from sketchsearch.sources.entries import Entry, Layout, Options
from sketchsearch.sources.files import file_entries
from sketchsearch.sources.manifests import SUFFIXES, manifest_entries
from sketchsearch.sources.trees import Tree

# A folder with more files than this is more likely a batch than a person.
MOST_PHOTOS_OF_A_PERSON = 200
CHOOSE = (
    f"Set the layout to {Layout.FOLDER_PER_PERSON} or {Layout.FILE_PER_PERSON}, or add a manifest."
)


def tree_entries(tree: Tree, options: Options) -> Iterator[Entry]:
    wrapper, manifests, deepest = _survey(tree)
    if manifests and not options.layout:
        if len(manifests) > 1:
            listed = " and ".join(map(str, manifests))
            raise Invalid(f"There is more than one manifest ({listed}). Keep one, or set a layout.")
        yield from manifest_entries(tree, manifests[0], options.date_order)
        return
    # In "export/alice/1.jpg" the export is a wrapper, but in "alice/1.jpg" alone it may not be.
    depth = len(wrapper) - (deepest == len(wrapper) + 1 and bool(wrapper))
    if not options.layout:
        _refuse_doubt(tree, wrapper, deepest)
    for name in tree.names():
        parts = name.parts[depth:]
        by_folder = len(parts) > 1 and options.layout != Layout.FILE_PER_PERSON
        yield from file_entries(tree, name, str(name), {}, parts[0] if by_folder else name.stem)


def _survey(tree: Tree) -> tuple[tuple[str, ...], list[PurePosixPath], int]:
    """The folders that hold everything, up to two manifests nearest the top, and the depth."""
    wrapper: tuple[str, ...] | None = None
    manifests: list[PurePosixPath] = []
    deepest = 0
    for name in tree.names():
        wrapper = name.parent.parts if wrapper is None else wrapper
        while name.parent.parts[: len(wrapper)] != wrapper:
            wrapper = wrapper[:-1]
        deepest = max(deepest, len(name.parts))
        if name.suffix.lower() in SUFFIXES:
            manifests = sorted([*manifests, name], key=lambda each: len(each.parts))[:2]
    wrapper = wrapper or ()
    return wrapper, [each for each in manifests if each.parent.parts == wrapper], deepest


def _refuse_doubt(tree: Tree, wrapper: tuple[str, ...], deepest: int) -> None:
    """A wrong guess here would merge strangers into one person, or split one into many."""
    if wrapper and deepest == len(wrapper) + 1:
        raise Invalid(
            f"All files lie in '{'/'.join(wrapper)}', which could be one person or many. {CHOOSE}"
        )
    if deepest > len(wrapper) + 2:
        raise Invalid(
            f"The folders are nested, so it is unclear which name is the person. {CHOOSE}"
        )
    folders = (name.parent for name in tree.names() if len(name.parts) > len(wrapper) + 1)
    for folder, files in groupby(folders):
        if (count := sum(1 for _ in files)) > MOST_PHOTOS_OF_A_PERSON:
            raise Invalid(
                f"'{folder}' holds {count} files, which is a lot for one person. {CHOOSE}"
            )
