"""The research data's protocols, shared by the benchmarks."""

from pathlib import Path

PROTOCOLS = {
    "other-photo": ("gallery-6000.csv", "probes-other-photo.csv"),
    "viewed": ("gallery-6000.csv", "probes-viewed.csv"),
    "cufsf": ("gallery-cufsf.csv", "probes-cufsf.csv"),
}


def validation_lists(data: Path) -> list[Path]:
    return [data / "validation-fs2k.csv", data / "gallery-validation.csv"]
