"""A PDF page set that carries the warning on every page and never misprints a name."""

import unicodedata
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from fpdf import FPDF

from sketchsearch.reports.wording import WARNING

FAMILY = "dejavu"
# matplotlib, which training needs anyway, ships DejaVu: Latin, Greek, Cyrillic and more.
_MATPLOTLIB = find_spec("matplotlib")
FONTS = Path(str(_MATPLOTLIB and _MATPLOTLIB.origin)).parent / "mpl-data" / "fonts" / "ttf"


class Document(FPDF):
    def __init__(self, footer_text: str) -> None:
        super().__init__(format="A4")
        self._footer_text = footer_text
        self.add_font(FAMILY, "", FONTS / "DejaVuSans.ttf")
        self.add_font(FAMILY, "B", FONTS / "DejaVuSans-Bold.ttf")
        self.set_margins(16, 12)
        self.set_auto_page_break(True, 18)
        self.set_draw_color(200)
        # The page count's placeholder would also be replaced inside users' text.
        self.alias_nb_pages("")
        self.add_page()

    def header(self) -> None:
        self.set_font(FAMILY, "B", 10)
        self.set_fill_color(253, 243, 220)
        self.cell(0, 8, WARNING, align="C", fill=True)
        self.ln(12)

    def footer(self) -> None:
        self.set_y(-13)
        self.set_font(FAMILY, "", 7)
        self.cell(0, 5, f"{self._footer_text}    Page {self.page_no()}", align="C")

    def heading(self, text: str, size: int = 11) -> None:
        if self.will_page_break(30):
            self.add_page()
        self.set_font(FAMILY, "B", size)
        self.cell(0, 10, text, new_x="LMARGIN", new_y="NEXT")
        self.set_font(FAMILY, "", 8.5)

    def paragraph(self, text: str) -> None:
        self.multi_cell(0, 4.6, self.printable(text), align="L", new_x="LMARGIN", new_y="NEXT")
        self.ln(1.2)

    def printable(self, text: str) -> str:
        """Spells out what the font lacks, and right-to-left text, which would come out reversed."""
        glyphs = getattr(self.fonts[FAMILY], "cmap")  # noqa: B009

        def prints(character: str) -> bool:
            left_to_right = unicodedata.bidirectional(character) not in ("R", "AL", "AN")
            return character == "\n" or (ord(character) in glyphs and left_to_right)

        return "".join(
            "".join(run)
            if fine
            else f"[cannot be printed: {' '.join(f'U+{ord(each):04X}' for each in run)}]"
            for fine, run in groupby(text, prints)
        )
