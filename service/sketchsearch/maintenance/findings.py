from typing import NamedTuple


class Finding(NamedTuple):
    part: str
    text: str
    # What to do. Only a fault has it.
    remedy: str | None = None

    def __str__(self) -> str:
        line = (
            f"{'FAULT' if self.remedy else 'ok':5}  {self.part:8}  {self.text} {self.remedy or ''}"
        )
        return " ".join(line.splitlines()).rstrip()
