"""Running TeX and Ghostscript."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from seqgan_trees.errors import RenderError

PREAMBLE = r"\documentclass{article}\usepackage{amsmath,amssymb}"


@dataclass(frozen=True)
class Program:
    names: tuple[str, ...]
    """What it is called on different systems."""
    remedy: str

    def locate(self) -> str:
        for name in self.names:
            if path := shutil.which(name):
                return path
        raise RenderError(f"{self.names[0]} is not on the PATH; install {self.remedy}")

    def run(self, *arguments: str, folder: Path, timeout: float) -> subprocess.CompletedProcess[bytes]:
        """Run it in `folder`. Past `timeout` seconds it is killed, and `subprocess.TimeoutExpired` raised."""
        # Keep TeX's files inside the folder, and each of its messages on one line.
        settings = {"openin_any": "p", "openout_any": "p", "max_print_line": "10000"}
        # No helper may start to make a missing font, since it would outlive a time limit and write elsewhere.
        settings |= {"TMPDIR": str(folder), "MKTEXPK": "0", "MKTEXTFM": "0", "MKTEXMF": "0"}
        return subprocess.run(
            [self.locate(), *arguments],
            cwd=folder,
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
            check=False,
        )


_TEX = "TeX Live or MiKTeX (on Debian: apt-get install texlive-latex-base texlive-latex-recommended)"
PDFLATEX = Program(("pdflatex",), _TEX)
KPSEWHICH = Program(("kpsewhich",), _TEX)
GHOSTSCRIPT = Program(
    ("gs", "gswin64c", "gswin32c", "mgs"), "Ghostscript (on Debian: apt-get install ghostscript)"
)
PDFTOPPM = Program(("pdftoppm",), "Poppler (on Debian: apt-get install poppler-utils)")


def run_latex(body: str, folder: Path, timeout: float, preamble: str = PREAMBLE) -> tuple[str, bool]:
    """Make `job.pdf` in `folder`. Return what TeX printed, and whether it ended before the time limit."""
    start = rf"\pdfcompresslevel=0\pdfhorigin=0pt\pdfvorigin=0pt{preamble}\nofiles\begin{{document}}"
    source = f"{start}\n{body}\n\\end{{document}}\n"
    (folder / "job.tex").write_text(source, encoding="utf-8")
    try:
        options = ("-interaction=nonstopmode", "-no-shell-escape")
        printed, in_time = PDFLATEX.run(*options, "job.tex", folder=folder, timeout=timeout).stdout, True
    except subprocess.TimeoutExpired as late:
        printed, in_time = late.stdout or b"", False
    return printed.decode(errors="replace"), in_time
