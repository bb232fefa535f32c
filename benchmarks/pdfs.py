"""How many displays are found in PDFs of real papers, and how many finds are false.

    python benchmarks/pdfs.py OUT PAPER...

Each PAPER is a folder of LaTeX that you trust. It is compiled in its own class, or else as an article, and
every second one in another font. Each display gets a colour of its own, which the finder never sees.
"""

import ctypes
import re
import shutil
import subprocess
import sys
import time
import warnings
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import pypdfium2 as pdfium

from seqgan_trees import DataError, formulas
from seqgan_trees.formulas.pdfs import place_of
from seqgan_trees.formulas.pdfs.marks import Rect

FONTS = "mathptmx", "mathpazo", "txfonts", "pxfonts", "euler"
DISPLAY, NUMBER = 51, 102  # the blue of their colours; red and green count the displays
COLOURING = r"""
\makeatletter
\newcount\displays
\def\Paint#1{\pdfcolorstack0 set{#1 rg}}
\protected\def\DisplayOn{\global\advance\displays1
  \Paint{\fpeval{floor(\displays/256)/255} \fpeval{(\displays-256*floor(\displays/256))/255} 0.2}}
\protected\def\DisplayOff{\Paint{0 0 0}}
\def\Number#1{\pdfcolorstack0 push{0 0 0.4 rg}#1\pdfcolorstack0 pop}
\@for\name:=equation,align,alignat,flalign,gather,multline,eqnarray,IEEEeqnarray,dmath,numcases,subnumcases\do{
  \AddToHook{env/\name/begin}{\DisplayOn}\AddToHook{env/\name*/begin}{\DisplayOn}
  \AddToHook{env/\name/end}{\DisplayOff}\AddToHook{env/\name*/end}{\DisplayOff}}
\def\@missingfileerror#1#2{}
\PassOptionsToPackage{demo}{graphicx}
\AddToHook{begindocument/before}{\RequirePackage{amsmath,color}\Font}
\AddToHook{begindocument/end}{\let\Tag\maketag@@@ \def\maketag@@@#1{\Tag{\Number{#1}}}
  \let\Eqnnum\@eqnnum \def\@eqnnum{\hbox{\Number\Eqnnum}} \protected\def\eqref#1{\textup{(7)}}}
\makeatother
"""
TOKEN = r"\\.|%[^\n]*"
DOLLARS = re.compile(
    rf"{TOKEN}|\$\$((?>{TOKEN}|(?!\n\s*\n).)+?)\$\$|\$(?>{TOKEN}|(?!\n\s*\n)[^$])+\$", re.DOTALL
)
CLASS = re.compile(r"^\s*\\documentclass\s*(?:\[[^\]]*\])?\s*\{([^}]*)\}", re.MULTILINE)


def typeset(paper: Path, pdf: Path, font: str) -> None:
    folder, main = shutil.copytree(paper, pdf.with_suffix(""), dirs_exist_ok=True), None
    for file in sorted(folder.rglob("*.tex"), key=lambda file: file.stat().st_size):
        text = file.read_text("latin-1")
        text = DOLLARS.sub(
            lambda found: rf"\DisplayOn$${found[1]}\DisplayOff$$" if found[1] else found[0], text
        )
        if found := CLASS.search(text):
            main = file
            if subprocess.run(["kpsewhich", f"{found[1]}.cls"], capture_output=True).returncode:
                text = text.replace(found[0], r"\documentclass{article}")
            text = (rf"\def\Font{{\usepackage{{{font}}}}}" if font else r"\def\Font{}") + COLOURING + text
        file.write_text(text, "latin-1")
    if main:
        command = ["pdflatex", "-interaction=batchmode", "-no-shell-escape", main.name]
        with suppress(subprocess.TimeoutExpired, FileNotFoundError):
            subprocess.run(command, cwd=main.parent, capture_output=True, timeout=120)
            main.with_suffix(".pdf").rename(pdf)


def pieces_of(page: pdfium.PdfPage) -> list[tuple[Rect, int, int]]:
    """Return the box of each piece of text, its blue, and the display that it belongs to."""
    pieces, (left, _, _, top) = [], page.get_bbox()
    upright = pdfium.PdfMatrix(1, 0, 0, -1, -left, top)
    for part in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_TEXT], max_depth=1):
        pdfium.raw.FPDFPageObj_GetFillColor(part, *(colour := [ctypes.c_uint() for _ in "rgba"]))
        red, green, blue, _ = (each.value for each in colour)
        pieces.append((Rect(*upright.on_rect(*part.get_bounds())), blue, 256 * red + green))
    return [piece for piece in pieces if piece[0].width > 0]


def score(pdf: Path) -> Counter[str]:
    """A display is found if crops hold all of it, and neither text nor a number.

    A crop is false if text outweighs the displays in it.
    """
    crops, start = defaultdict(list), time.process_time()
    with suppress(DataError):
        for place in map(place_of, formulas.open_formulas(pdf).names):
            crops[place["page"]].append(Rect(*place["box"]))
    counts, is_found = Counter({"ms": round(1000 * (time.process_time() - start))}), {}
    for number, page in enumerate(pdfium.PdfDocument(pdf), 1):
        pieces, clean = pieces_of(page), []
        for crop in crops[number]:
            widths = Counter()
            for box, blue, _ in pieces:
                widths[blue] += box.width * crop.holds(box, 1.5)
            counts.update(crops=1, false=2 * widths[DISPLAY] < widths.total(), numbered=widths[NUMBER] > 0)
            clean += [crop] * (widths[DISPLAY] == widths.total())
        for box, blue, display in pieces:
            if blue == DISPLAY:
                is_held = any(crop.holds(box, 1.5) for crop in clean)
                is_found[display] = is_found.get(display, True) and is_held
        counts["pages"] += 1
    counts.update(displays=len(is_found), found=sum(is_found.values()))
    return counts


def main(out: Path, papers: list[Path]) -> None:
    warnings.simplefilter("ignore")
    total = Counter()
    for index, paper in enumerate(papers):
        font = FONTS[index // 2 % len(FONTS)] * (index % 2)
        if not (pdf := out / f"{paper.name}.pdf").with_suffix("").exists():
            typeset(paper, pdf, font)
        if pdf.exists():
            total.update(counts := score(pdf), papers=1)
            print(paper.name, font, dict(counts), flush=True)
    print(dict(total))
    print(f"found {total['found'] / total['displays']:.1%}, false {total['false'] / total['crops']:.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [*map(Path, sys.argv[2:])])
