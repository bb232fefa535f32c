"""Making the fonts file from an installed TeX and Ghostscript."""

import re
import string
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from seqgan_trees.errors import RenderError
from seqgan_trees.formulas import document
from seqgan_trees.formulas.canvas import Canvas
from seqgan_trees.formulas.fonts import (
    BITMAP,
    CODES,
    FACE,
    FAMILIES,
    FONT,
    FURTHER_ALPHABETS,
    Fonts,
    Tables,
    integer_fields,
)
from seqgan_trees.formulas.programs import KPSEWHICH, PREAMBLE, run_latex
from seqgan_trees.formulas.typeset.tfm import Metrics, read_tfm
from seqgan_trees.runtime.jit import Array

TIMEOUT, FINER = 300, 4
CHARACTERS = string.ascii_letters + string.digits + '!"()*+,-./:;<=>?@[]`|'
DECLARATION = r"(?:DeclareMath(?:Symbol|Delimiter|Accent)|\\let)\s*\{?\\([a-zA-Z]+)(?![@a-zA-Z])"
OTHER_COMMANDS = ("|", "lvert", "rvert", "lVert", "rVert", "le", "ge", "to", "gets", "land", "lor", "lnot")
SOURCES = ("fontmath.ltx", "amsmath.sty", "amsfonts.sty", "amssymb.sty")
PACKAGES = "texlive-latex-base, texlive-latex-recommended and texlive-fonts-recommended"
TEXT_SHAPES = r"\DeclareMathAlphabet{\mathsc}{OT1}{cmr}{m}{sc}\DeclareMathAlphabet{\mathsl}{OT1}{cmr}{m}{sl}"
REACH = 40  # big points from a glyph's origin within which all its ink lies


def build_fonts(path: str | Path, dpi: int = 90, *, smooth: bool = False) -> None:
    """Write the file that `TypesetRenderer` needs for a sheet of this resolution.

    `smooth` glyphs, for soft framing, follow their outlines, where Ghostscript would fit them to its grid.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        Fonts(dpi, _tables(folder, dpi, FINER if smooth else 1), *_codes(folder)).save(Path(path))


def _ask(questions: list[str], folder: Path) -> list[list[str]]:
    """Run TeX code, and return the fields of each `\\answer{a;b}` that it gives."""
    body = "\n".join([r"\def\answer#1{\message{^^J@@#1^^J}}", *questions])
    printed, _ = run_latex(body, folder, TIMEOUT, PREAMBLE + document.DEFINITIONS + TEXT_SHAPES)
    if error := re.search(r"^! .*", printed, re.MULTILINE):
        raise RenderError(f"TeX could not describe its fonts, which on Debian are in {PACKAGES}: {error[0]}")
    return [line[2:].split(";") for line in printed.splitlines() if line.startswith("@@")]


def _read(name: str, folder: Path) -> bytes:
    path = KPSEWHICH.run(name, folder=folder, timeout=TIMEOUT).stdout.decode().strip()
    if not path:
        raise RenderError(f"TeX has no {name}; on Debian, install {PACKAGES}")
    return Path(path).read_bytes()


def _codes(folder: Path) -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
    """Ask what each character, and each command that LaTeX, amsmath and amssymb declare, stands for."""
    math: dict[str, int] = {}
    delimiters: dict[str, int] = {}
    accents: dict[str, int] = {}
    questions = [rf"\answer{{\the\mathcode{ord(c)};\the\delcode{ord(c)}}}" for c in CHARACTERS]
    for character, (math_code, delimiter_code) in zip(CHARACTERS, _ask(questions, folder), strict=True):
        math[character] = int(math_code)
        if int(delimiter_code) >= 0:
            delimiters[character] = int(delimiter_code)

    sources = b"".join(_read(name, folder) for name in SOURCES)
    names = sorted({*re.findall(DECLARATION, sources.decode("latin-1")), *OTHER_COMMANDS})
    # LaTeX keeps a robust command's meaning under `name `, and amsmath a big operator's under `name@`.
    questions = [
        rf"\answer{{{name};\expandafter\meaning\csname {name}{suffix}\endcsname}}"
        for name in names
        for suffix in ("@", " ", "")
    ]
    for name, meaning, *_ in _ask(questions, folder):
        if found := re.fullmatch(r'\\mathchar"(\w+)', meaning):
            math[f"\\{name}"] = int(found[1], 16)
        elif found := re.search(r':->\\delimiter ("?)(\w+) $', meaning):
            code = int(found[2], 16 if found[1] else 10)
            math[f"\\{name}"], delimiters[f"\\{name}"] = code >> 12, code & 0xFFFFFF
        elif found := re.search(r":->\\mathaccentV \{\w+\}(\w{3})$", meaning):
            accents[f"\\{name}"] = 0x7000 | int(found[1], 16)
    return math, delimiters, accents


def _tables(folder: Path, dpi: int, finer: int) -> Tables:
    alphabets = [rf"\mathbb{{\fam{family}\describe}}" for family in range(FAMILIES - len(FURTHER_ALPHABETS))]
    alphabets += [rf"\{name}{{\describe}}" for name in FURTHER_ALPHABETS]
    questions = [
        rf"\def\chosen{{\{size}font\fam}}"
        + r"\def\describe{\answer{\fontname\chosen;\the\skewchar\chosen}}"
        + rf"\setbox0\hbox{{\{weight}math${''.join(alphabets)}$}}"
        for weight in ("unbold", "bold")
        for size in ("text", "script", "scriptscript")
    ]
    answers = _ask(questions, folder)
    fonts = np.zeros(len(answers), FONT)
    metrics = [
        _metrics(name, int(skew), fonts[index], index * CODES, folder)
        for index, (name, skew) in enumerate(answers)
    ]
    names = list(dict.fromkeys(name for name, _ in answers))
    with ThreadPoolExecutor(4) as pool:
        bitmaps = dict(zip(names, pool.map(lambda name: _bitmaps(name, dpi, finer), names), strict=True))
    glyphs = np.concatenate([font.glyphs for font in metrics])
    places, ink = _pack([bitmap for name in names for bitmap in bitmaps[name]])
    # Faces share fonts, and so their bitmaps.
    glyphs[BITMAP.split()] = places.reshape(-1, CODES)[[names.index(name) for name, _ in answers]].ravel()
    faces = [
        (*metrics[first + 2].parameters[4:22], *metrics[first + 3].parameters[7:13])
        for first in range(0, len(metrics), FAMILIES)
    ]
    return Tables(
        glyphs,
        fonts,
        np.array(faces, FACE),
        np.concatenate([font.kerns for font in metrics]),
        np.concatenate([font.ligatures for font in metrics]),
        ink,
    )


def _metrics(name: str, skew_code: int, font: Array, first_glyph: int, folder: Path) -> Metrics:
    """Read the font that TeX calls `cmr10` or `cmss8 at 7.0pt`, and describe it in `font`."""
    file, _, scale = name.partition(" at ")
    data = _read(f"{file}.tfm", folder)
    size = round(float(scale.removesuffix("pt")) * 65536) if scale else int.from_bytes(data[28:32]) >> 4
    metrics = read_tfm(data, size, first_glyph)
    font["size"], font["space"] = size, metrics.parameters[1]
    font["x_height"], font["quad"], font["extra_space"] = np.pad(metrics.parameters, (0, 1))[4:7]
    if 0 <= skew_code < CODES:
        metrics.glyphs["skew"] = metrics.kerns[:, skew_code]
    return metrics


def _bitmaps(name: str, dpi: int, finer: int) -> list[tuple[Array, int, int]]:
    """Draw a font. Return each glyph's bitmap, and its corner's pixels right of and above the origin."""
    reach = REACH * dpi // 72 + 1
    formulas = [rf"\smash{{\rlap{{\font\shown={name}\relax\shown\char{code}}}}}" for code in range(CODES)]
    images, rejected = document.draw(
        formulas, Canvas(2 * reach * finer, 2 * reach * finer, dpi * finer), TIMEOUT
    )
    if rejected:
        raise RenderError(f"TeX cannot draw the font {name}: {next(iter(rejected.values()))}")
    bitmaps = []
    for image in (np.asarray(Image.fromarray(page).reduce(finer)) for page in images):
        rows, columns = image.nonzero()
        top, left = int(rows.min(initial=reach * 2)), int(columns.min(initial=reach * 2))
        bitmap = image[top : rows.max(initial=0) + 1, left : columns.max(initial=0) + 1].copy()
        bitmaps.append((bitmap, left - reach, reach - top))
    return bitmaps


def _pack(bitmaps: list[tuple[Array, int, int]]) -> tuple[Array, Array]:
    """Return each bitmap's place, with the fields BITMAP, and all of them joined."""
    starts = np.cumsum([0, *(bitmap.size for bitmap, _, _ in bitmaps[:-1])])
    places = [
        (start, left, above, *bitmap.shape)
        for start, (bitmap, left, above) in zip(starts, bitmaps, strict=True)
    ]
    return np.array(places, integer_fields(BITMAP)), np.concatenate(
        [bitmap.ravel() for bitmap, _, _ in bitmaps]
    )
