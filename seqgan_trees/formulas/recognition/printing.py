"""Formulas as papers print them: in several fonts and sizes, by pdflatex and one of two rasterisers."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Self

import numpy as np

from seqgan_trees.errors import RenderError
from seqgan_trees.formulas.allowed import allow_list, refusal
from seqgan_trees.formulas.document import faults
from seqgan_trees.formulas.framing.page import cropped
from seqgan_trees.formulas.programs import GHOSTSCRIPT, PDFTOPPM, run_latex
from seqgan_trees.renderers.framing import Box, bounds
from seqgan_trees.runtime.jit import Array

FONTS = {"": 10, "mathptmx": 3, "txfonts": 2, "mathpazo": 3, "pxfonts": 1.5, "euler": 0.3}  # with weights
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
    """The package, or none for Computer Modern."""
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
        packages = ",".join(filter(None, ["amsmath", "amssymb", self.font, "bm"]))
        preamble = rf"\documentclass[{self.points}pt]{{article}}\usepackage{{{packages}}}"
        with tempfile.TemporaryDirectory() as name:
            printed, _ = run_latex("\n".join(pages.values()), Path(name), TIMEOUT, preamble)
            rejected = faults(printed, "")
            if not (Path(name) / "job.pdf").exists():
                return {}
            inks = {}
            for index, ink in zip(pages, self._rasterised(Path(name)), strict=False):
                if index == max(rejected, default=None) and printed.count("\n@end 0\n") < len(pages):
                    break  # TeX did not recover, so the pages no longer match the formulas
                if index not in rejected and (box := Box(*bounds(ink))).height > 0:
                    inks[index] = cropped(ink, box)[0]
        return inks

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
