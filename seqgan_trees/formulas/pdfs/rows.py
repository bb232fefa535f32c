"""What a line's glyphs and fonts tell of it: how much is words, and whether it has maths."""

import re
import unicodedata
from collections import defaultdict
from functools import lru_cache
from statistics import median_low
from typing import NamedTuple

from seqgan_trees.formulas.pdfs.lines import SCRIPT_SIZE, Line, widest_gap
from seqgan_trees.formulas.pdfs.marks import Mark, Rect
from seqgan_trees.formulas.spellings import FUNCTIONS, FUNCTIONS_WITH_LIMITS

MATHS_FONT = re.compile(
    r"math|sym|cm(?:mi|b?sy|ex)|ms[ab]m|[tp]xb?(?:mi|sy|ex)|mt\d?(?:mi|sy|ex)|^eu[frse]|rsfs|bbold|dsrom",
    re.IGNORECASE,
)
TYPEWRITER_FONT = re.compile(r"mono|courier|cm[is]*l?tt|sftt|[tp]xtt|consol|NimbusMon", re.IGNORECASE)
NAMES = frozenset(f"{FUNCTIONS} {FUNCTIONS_WITH_LIMITS} argmin argmax limsup liminf mod".split())
RELATIONS = frozenset("=<>≤≥≠≈≡∼≃≅∝∈⊂⊆→↦⇒⇔≪≫≲≳≜")  # noqa: RUF001
BULLETS = "•", "◦", "▷", "\x88"  # the last is that of a bitmap font
# In a line's spelling, each glyph that only maths has is a $.
WORD = re.compile(r"[^\W\d_]{3,}|\b(?:a[nst]|b[ey]|i[fnst]|o[fnr]|so|to|we)\b", re.IGNORECASE)
LABEL = re.compile(
    rf"(?:[(\[]?(?:\d{{1,3}}|[a-zA-Z]\d?|[ivx]{{1,4}})(?:\.\w+)*[).:\]]|[{''.join(BULLETS)}–]) "  # noqa: RUF001
    r"|\d{1,2}(?:\.\d+)* [A-Z][a-z]"  # a section's
)
CAPTION = re.compile(r"(?:fig(?:ure|\.)|table) ?[\dIVX]", re.IGNORECASE)
WORD_GAP = 0.2  # ems
LEVELS_AN_EM = 2  # baselines that are told apart


class Row(NamedTuple):
    """A line, as far as it bears on whether it is a display."""

    box: Rect
    em: float
    baseline: float
    glyphs: int
    number_gap: float | None
    """In ems, to its equation number. Several are a table's cells."""
    widest_gap: float
    words: int
    wordiness: float
    """The share of its glyphs that are letters of words."""
    starts_with_word: bool
    starts_with_label: bool
    is_caption: bool
    has_maths: bool
    has_relation: bool

    @property
    def is_prose(self) -> bool:
        return self.wordiness > 0.5 and self.words >= 4


def row_of(line: Line) -> Row:
    glyphs, em = line.glyphs, line.size
    baseline = median_low(mark.baseline for mark in glyphs if mark.size >= SCRIPT_SIZE * em)
    main = [
        mark for mark in glyphs if mark.size >= SCRIPT_SIZE * em or abs(mark.baseline - baseline) < 0.05 * em
    ]
    levels = defaultdict(list)  # the parts of a fraction must not mingle into words
    for mark in sorted(main):
        levels[round(LEVELS_AN_EM * (mark.baseline - baseline) / em)].append(mark)
    spelling = " ".join(_spelling(level, em) for level in levels.values())
    words = [word for word in WORD.finditer(spelling) if word[0] not in NAMES]
    is_code = 2 * sum(bool(TYPEWRITER_FONT.search(mark.font)) for mark in main) > len(main)
    return Row(
        line.box,
        em,
        baseline,
        len(glyphs),
        number_gap=line.numbers[0].gap_across(line.box) / em if len(line.numbers) == 1 else None,
        widest_gap=widest_gap([mark.box for mark in line.marks]) / em,
        words=len(words),
        wordiness=sum(len(word[0]) for word in words) / len(glyphs),
        starts_with_word=bool(words) and words[0].start() <= 1,
        starts_with_label=bool(LABEL.match(spelling)),
        is_caption=bool(CAPTION.match(spelling)),
        has_maths=not is_code and ("$" in spelling or len(main) < len(glyphs)),
        has_relation=any(mark.text in RELATIONS for mark in main),
    )


def _spelling(marks: list[Mark], em: float) -> str:
    spelling, right = "", marks[0].box.left
    for mark in marks:
        spelling += " " * (mark.box.left - right > WORD_GAP * em) + _spelled(mark.text, mark.font)
        right = max(right, mark.box.right)
    return spelling


@lru_cache(4096)
def _spelled(text: str, font: str) -> str:
    is_maths = not text or unicodedata.category(text) == "Sm" or MATHS_FONT.search(font)
    return "$" if is_maths and text not in BULLETS else text
