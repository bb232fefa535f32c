"""Formulas as papers print them: in several fonts and sizes, by pdflatex and one of two rasterisers."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from string import ascii_letters, digits
from typing import Self

import numpy as np

from seqgan_trees.errors import RenderError
from seqgan_trees.formulas.allowed import allow_list, refusal
from seqgan_trees.formulas.document import faults
from seqgan_trees.formulas.framing.page import cropped
from seqgan_trees.formulas.programs import GHOSTSCRIPT, PDFTOPPM, run_latex
from seqgan_trees.renderers.framing import Box, bounds
from seqgan_trees.runtime.jit import Array

# Computer Modern, with the letters and digits of a text font.
LETTERS_OF = (
    r"\renewcommand\rmdefault{{{0}}}\SetMathAlphabet\mathbf{{normal}}{{OT1}}{{{0}}}{{b}}{{n}}"
    r"\DeclareSymbolFont u{{OT1}}{{{0}}}{{m}}{{n}}\DeclareSymbolFontAlphabet\mathrm u"
    r"\DeclareSymbolFont i{{OT1}}{{{0}}}{{m}}{{it}}\SetSymbolFont i{{bold}}{{OT1}}{{{0}}}{{b}}{{it}}"
    r"\expandafter\def\csname operator@font\endcsname{{\mathgroup\symu}}"
    + "".join(rf"\DeclareMathSymbol {digit}7u{{{{`{digit}}}}}" for digit in digits)
    + "".join(rf"\DeclareMathSymbol {letter}7i{{{{`{letter}}}}}" for letter in ascii_letters)
)
PACKAGES = {"mathptmx": 3, "txfonts": 2, "mathpazo": 3, "pxfonts": 1.5, "euler": 0.3}  # with weights
FONTS = (
    {"": 10.0}
    | {rf"\usepackage{{{package}}}": weight for package, weight in PACKAGES.items()}
    | {LETTERS_OF.format(family): 0.7 for family in ("bch", "put", "pnc", "pbk")}
)
WIDEST, HIGHEST = 540, 66  # points
TIMEOUT = 120
PAGE = (
    r"\message{{^^J@begin {index}^^J}}\setbox0\hbox{{${style}{formula} $}}"
    r"\message{{^^J@end \the\currentgrouplevel^^J}}"
    r"\ifdim\wd0>{widest}pt\setbox0\null\fi\ifdim\dimexpr\ht0+\dp0>{highest}pt\setbox0\null\fi"
    r"\pdfpagewidth\dimexpr\wd0+12pt\relax\pdfpageheight\dimexpr\ht0+\dp0+8pt\relax"
    r"\shipout\vbox{{\kern{top:.2f}pt\moveright{left:.2f}pt\box0}}\noindent\par"
)


@dataclass(frozen=True)
class Press:
    font: str
    """What the preamble says to choose it, which is nothing for Computer Modern."""
    points: int
    dpi: int
    """At which a font of 10 pt would have this size."""
    rasteriser: str

    @classmethod
    def random(cls, chance: Random) -> Self:
        [font] = chance.choices([*FONTS], [*FONTS.values()])
        dpi = round(88 * 3.6 ** chance.random())
        rasteriser = chance.choice(
            ["poppler", "poppler", "ghostscript", "bilevel" if dpi > 200 else "poppler"]
        )
        return cls(font, chance.choice((10, 10, 11, 12)), dpi, rasteriser)

    def print(self, formulas: list[tuple[str, bool]], chance: Random) -> dict[int, Array]:
        """Draw each text, in display style or not. Return the ink of those that TeX sets, by their index."""
        size = {"widest": WIDEST * self.points // 10, "highest": HIGHEST * self.points // 10}
        pages = {
            index: PAGE.format(
                index=index,
                style=r"\displaystyle " * display,
                formula=text,
                top=chance.uniform(3, 5),
                left=chance.uniform(5, 7),
                **size,
            )
            for index, (text, display) in enumerate(formulas)
            if not refusal(text, allow_list())
        }
        inks: dict[int, Array] = {}
        while pages:  # TeX may not recover from an error, so the formulas after it start a new document
            found, last = self._document(pages)
            inks, pages = inks | found, {index: page for index, page in pages.items() if index > last}
        return inks

    def _document(self, pages: dict[int, str]) -> tuple[dict[int, Array], int]:
        """Return the inks, and the last index that TeX got to."""
        article = rf"\documentclass[{self.points}pt]{{article}}\usepackage{{amsmath,amssymb,mathrsfs}}"
        # TeX has 16 families of fonts, of which bm would take up to seven.
        preamble = rf"{article}{self.font}\def\bmmax{{2}}\def\hmmax{{0}}\usepackage{{bm}}"
        with tempfile.TemporaryDirectory() as name:
            printed, _ = run_latex("\n".join(pages.values()), Path(name), TIMEOUT, preamble)
            rejected, is_whole = faults(printed, ""), printed.count("\n@end 0\n") == len(pages)
            last = max(pages if is_whole else rejected or pages)
            sheets = self._rasterised(Path(name)) if (Path(name) / "job.pdf").exists() else ()
            return {
                index: cropped(ink, box)[0]
                for index, ink in zip(pages, sheets, strict=False)
                if index <= last and index not in rejected and (box := Box(*bounds(ink))).height > 0
            }, last

    def _rasterised(self, folder: Path) -> Iterator[Array]:
        dpi = f"{self.dpi * 10 / self.points:.1f}"
        if self.rasteriser == "poppler":
            done = PDFTOPPM.run("-gray", "-r", dpi, "job.pdf", folder=folder, timeout=TIMEOUT)
        else:
            bits = 1 if self.rasteriser == "bilevel" else 4
            device = f"-q -dSAFER -sDEVICE=pgmraw -dTextAlphaBits={bits} -dGraphicsAlphaBits={bits} -r{dpi}"
            options = *device.split(), "-sstdout=%stderr", "-o", "-", "job.pdf"
            done = GHOSTSCRIPT.run(*options, folder=folder, timeout=TIMEOUT)
        if done.returncode:
            raise RenderError(f"{self.rasteriser} failed: {done.stderr.decode(errors='replace')[-1000:]}")
        at, header = 0, re.compile(rb"P5\n(?:#.*\n)*(\d+) (\d+)\n255\n")
        while found := header.match(done.stdout, at):
            width, height = map(int, found.groups())
            at = found.end() + width * height
            yield 255 - np.frombuffer(done.stdout, np.uint8, width * height, found.end()).reshape(
                height, width
            )
