import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from bench.installation import Installation
from bench.speed.common import ask_peer, files_of, milliseconds, report

BOOKING_SIZE = (1200, 1600)


def bulk(installation: Installation, peer: Path, label: str, listing: Path) -> None:
    photos = files_of(listing, "photo")
    started = time.perf_counter()
    installation.run("enroll", listing)
    ours = len(photos) / (time.perf_counter() - started)
    theirs = ask_peer(peer, photos)["per_second"]
    report(label, f"{ours:.0f} photos/s; peer {theirs:.0f}; {ours / theirs:.1f}x")


def booking_photos(photos: list[Path], folder: Path) -> Path:
    """Enlarged to two megapixels, with a camera's grain so that the files are as large as its."""
    folder.mkdir(exist_ok=True)
    grain = np.random.default_rng(0).integers(-6, 7, (*BOOKING_SIZE[::-1], 1), np.int16)
    for number, photo in enumerate(photos):
        large = np.asarray(ImageOps.fit(Image.open(photo).convert("RGB"), BOOKING_SIZE)) + grain
        Image.fromarray(large.clip(0, 255).astype(np.uint8)).save(
            folder / f"{number}.jpg", quality=92
        )
    rows = [f"booking-{number},{number}.jpg" for number in range(len(photos))]
    (folder / "list.csv").write_text("\n".join(["person,photo", *rows]))
    return folder / "list.csv"


def one_person(installation: Installation, photos: list[Path]) -> tuple[float, float]:
    """The median milliseconds to enrol, and to erase."""
    enrolling = [
        installation.timed(
            "POST", "/v1/photos", data={"person": f"one-{n}"}, files={"photo": photo.read_bytes()}
        )
        for n, photo in enumerate(photos)
    ]
    erasing = [installation.timed("DELETE", f"/v1/people/one-{n}") for n in range(len(photos))]
    return milliseconds(enrolling), milliseconds(erasing)
