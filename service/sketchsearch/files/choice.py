from sketchsearch.files.folder import Folder
from sketchsearch.files.interface import Files
from sketchsearch.settings import Settings


def open_files(settings: Settings) -> Files:
    return Folder(settings.data_dir / "images")
