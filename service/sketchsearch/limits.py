"""What the service accepts. Each limit is far above what real exports and scans need."""

from typing import NamedTuple

MEGABYTE = 10**6

# An uncompressed colour scan of 100 megapixels is 300 MB.
FILE_BYTES = 400 * MEGABYTE
REQUEST_BYTES = 450 * MEGABYTE
PUBLIC_REQUEST_BYTES = MEGABYTE
ARCHIVE_BYTES = 100_000 * MEGABYTE
UNPACKED_BYTES = 2 * ARCHIVE_BYTES
ARCHIVE_ENTRIES = 500_000
IMPORT_ROWS = 10_000_000
ROWS_PER_REQUEST = 200
SKETCHES_PER_SEARCH = 10
CANDIDATES = 200
PAGE_ITEMS = 1000


class Lane(NamedTuple):
    """How many requests of one kind run at once, how many more may wait, and for how long."""

    running: int
    waiting: int
    patience_seconds: float


LANES = {
    # Room for 32 result pages that each ask for 50 thumbnails at once.
    "reads": Lane(16, 2000, 30),
    "changes": Lane(32, 128, 10),
    "large-uploads": Lane(4, 64, 60),
    "archives": Lane(4, 16, 60),
    "sign-ins": Lane(8, 64, 10),
    "readiness": Lane(2, 64, 5),
}
SMALL_REQUEST_BYTES = 16 * MEGABYTE
STALL_SECONDS = 60
# Each waiting request holds a socket, and the usual limit of 1,024 is too few.
OPEN_FILES = 8192
