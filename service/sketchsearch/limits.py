"""What the service accepts. Each limit is far above what real exports and scans need."""

MEGABYTE = 10**6

# An uncompressed colour scan of 100 megapixels is 300 MB.
FILE_BYTES = 400 * MEGABYTE
REQUEST_BYTES = 450 * MEGABYTE
ARCHIVE_BYTES = 100_000 * MEGABYTE
UNPACKED_BYTES = 2 * ARCHIVE_BYTES
ARCHIVE_ENTRIES = 500_000
ROWS_PER_REQUEST = 200
SKETCHES_PER_SEARCH = 10
CANDIDATES = 200
PAGE_ITEMS = 1000
