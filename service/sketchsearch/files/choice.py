from sketchsearch.errors import Invalid
from sketchsearch.files.folder import Folder
from sketchsearch.files.interface import Files
from sketchsearch.settings import Settings


def open_files(settings: Settings) -> Files:
    if not settings.s3_bucket:
        return Folder(settings.data_dir / "images")
    try:
        from sketchsearch.files.bucket import Bucket
    except ModuleNotFoundError:
        raise Invalid("SKETCHSEARCH_S3_BUCKET needs the extra 's3': pip install '.[s3]'") from None
    return Bucket(settings.s3_bucket, settings)
