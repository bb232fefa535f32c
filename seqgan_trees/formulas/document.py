"""Many formulas in one LaTeX document, and its pages back as pictures."""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from seqgan_trees.errors import RenderError
from seqgan_trees.formulas.canvas import Canvas
from seqgan_trees.formulas.programs import GHOSTSCRIPT, PREAMBLE, run_latex
from seqgan_trees.runtime.jit import Array

# What templates may use beyond amsmath and amssymb, as mathrsfs and mathtools define it. It ends a preamble.
# Unlike mathrsfs, it asks for the script font only when a formula does.
DEFINITIONS = (
    r"\DeclareMathAlphabet{\mathscr}{U}{rsfs}{m}{n}"
    r"\providecommand{\vcentcolon}{\mathrel{\mathop:}}"
    r"\providecommand{\coloneqq}{\vcentcolon\mathrel{\mkern-1.2mu}=}"
    r"\providecommand{\eqqcolon}{=\mathrel{\mkern-1.2mu}\vcentcolon}"
)

# A page costs Ghostscript more than a formula does, so formulas share pages, one in each row.
PAGE_HEIGHT = 2048
GUTTER = 2  # pixels between rows, where the soft edge of a row's clipping falls


def draw(formulas: list[str], canvas: Canvas, timeout: float) -> tuple[Array, dict[int, str]]:
    """Run trusted formulas. Return (count, height, width) uint8, and why each one left blank was rejected."""
    rejected: dict[int, str] = {}
    images = np.zeros((len(formulas), canvas.height, canvas.width), np.uint8)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        while kept := {index: text for index, text in enumerate(formulas) if index not in rejected}:
            rows = max(1, min(len(kept), PAGE_HEIGHT // (canvas.height + GUTTER)))
            printed, in_time = run_latex(_pages(kept, canvas, rows), folder, timeout, PREAMBLE + DEFINITIONS)
            reasons = faults(
                printed, "it left TeX unable to go on" if in_time else f"over {timeout} s in TeX"
            )
            if not reasons:
                images[list(kept)] = _rasterise(folder, canvas, rows, len(kept), timeout)
                break
            rejected |= reasons
    return images, rejected


def _pages(formulas: dict[int, str], canvas: Canvas, rows: int) -> str:
    # TeX sets every formula at the page's foot and PDF moves it up, so it rounds as on a page of its own.
    height, width = canvas.scaled_points(canvas.height), canvas.scaled_points(canvas.width)
    pitch = canvas.big_points(canvas.height + GUTTER)
    cell = f"-1 {-canvas.big_points(GUTTER) / 2:f} {canvas.big_points(canvas.width) + 2:f} {pitch:f} re"
    white_on_black = f"{cell} W n 0 g {cell} f 1 g 1 G"
    style = r"\displaystyle " if canvas.display else ""
    # Ghostscript clips to the MediaBox since 10.04, so that must span all rows.
    media_box = f"/MediaBox [0 0 {canvas.big_points(canvas.width) + 1:f} {rows * pitch:f}]"
    lines = [rf"\pdfpagewidth={width}sp\pdfpageheight={height}sp\pdfpageattr{{{media_box}}}"]
    for place, (index, formula) in enumerate(formulas.items()):
        row = place % rows
        lines += [
            rf"\message{{^^J@begin {index}^^J}}\setbox0\hbox{{${style}{formula} $}}",
            r"\message{^^J@end \the\currentgrouplevel^^J}",
            rf"\setbox2\hbox{{\unhbox2\pdfliteral page{{q 1 0 0 1 0 {row * pitch:f} cm {white_on_black}}}%",
            rf"\rlap{{\vbox to{height}sp{{\vss\hbox to{width}sp{{\hss\box0\hss}}\vss}}}}%",
            r"\pdfliteral page{Q}}",
        ]
        if row == rows - 1 or place == len(formulas) - 1:
            lines.append(r"\shipout\box2\noindent\par")  # a paragraph resets TeX's count of errors
    return "\n".join(lines)


def faults(printed: str, unfinished: str) -> dict[int, str]:
    """Read TeX's complaints, up to the first formula after which they cannot be trusted."""
    preamble, *reports = re.split(r"^@begin (?=\d+\s)", printed, flags=re.MULTILINE)
    if not reports:
        raise RenderError(f"pdflatex did not reach the first formula. It printed:\n{preamble[-1000:]}")
    reasons = {}
    for report in reports:
        index, error = int(report.split(maxsplit=1)[0]), re.search(r"^! ?(.*\S)", report, re.MULTILINE)
        recovered = "@end 0" in report.splitlines()
        if error or not recovered:
            reasons[index] = error[1] if error else unfinished
        if not recovered:
            break
    return reasons


def _rasterise(folder: Path, canvas: Canvas, rows: int, count: int, timeout: float) -> Array:
    pages, pitch = -(-count // rows), canvas.height + GUTTER
    device = "-q -dSAFER -sDEVICE=pgmraw -dTextAlphaBits=4 -dGraphicsAlphaBits=4 -sstdout=%stderr -o -"
    size = f"-r{canvas.dpi}", f"-g{canvas.width}x{rows * pitch}"
    try:
        done = GHOSTSCRIPT.run(*device.split(), *size, "job.pdf", folder=folder, timeout=timeout)
    except subprocess.TimeoutExpired:
        raise RenderError(f"Ghostscript took over {timeout} s for {count} formulas; raise timeout") from None
    header, pixels = re.match(rb"P5\n(#.*\n)*\d+ \d+\n255\n", done.stdout), rows * pitch * canvas.width
    if done.returncode or not header or len(done.stdout) != pages * (header.end() + pixels):
        printed = done.stderr.decode(errors="replace")[-1000:]
        raise RenderError(f"Ghostscript did not draw the {pages} pages of {count} formulas. {printed}")
    grey = np.frombuffer(done.stdout, np.uint8).reshape(pages, -1)[:, header.end() :]
    from_the_foot = grey.reshape(pages, rows, pitch, canvas.width)[:, ::-1, GUTTER:]
    grey = from_the_foot.reshape(-1, canvas.height, canvas.width)[:count]
    # This gives the alpha channel of pngalpha, without the time that it takes to compress.
    ink: Array = grey + ((grey > 0) & (grey < 128))
    return ink
