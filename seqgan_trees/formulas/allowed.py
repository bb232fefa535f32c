"""What may reach TeX. A list of commands is the only guard that holds, as TeX can read any file."""

from collections.abc import Set
from functools import cache

from seqgan_trees.formulas.fonts import bundled
from seqgan_trees.formulas.spellings import TEXT_FONTS, USUAL
from seqgan_trees.formulas.tokens import tokeniser
from seqgan_trees.formulas.typeset.macros import MACROS
from seqgan_trees.grammar.base import LONGEST_TEXT

DEEPEST = 200  # TeX itself stops at 255 groups
COMMANDS = """
frac cfrac over atop choose binom tbinom dbinom sqrt overline underline overbrace underbrace overset
underset overrightarrow overleftarrow overleftrightarrow widehat widetilde dddot mathring not left right
middle big Big bigg Bigg operatorname limits nolimits substack sideset mathord mathop mathbin mathrel
mathopen mathclose mathpunct mathinner mathnormal mathrm mathbf mathit mathsf mathtt mathcal mathbb mathfrak
boldsymbol pmb rm bf it sf tt cal mit textsc textsl emph displaystyle textstyle scriptstyle
scriptscriptstyle kern mkern mskip hskip hspace hfill hfil negthinspace nonscript phantom hphantom vphantom
smash strut llap rlap boxed fbox dots dotsi cdots vdots ddots iint iiint idotsint mod cong notin doteq
bowtie angle surd hbar ddag impliedby xrightarrow xleftarrow hookleftarrow rightleftharpoons varinjlim
varprojlim varliminf varlimsup mathchar slash hline vline cr l L o O i j P S ss ae AA aa c d b u v H label
mathscr underleftarrow underrightarrow underleftrightarrow iiiint ddddot raise hbox
nonumber notag protect relax boldmath unboldmath tiny scriptsize footnotesize small normalsize large Large
"""
ENVIRONMENTS = (
    "array subarray matrix pmatrix bmatrix Bmatrix vmatrix Vmatrix smallmatrix cases aligned gathered"
)
TOKEN = tokeniser(r"\\(?:begin|end)\{([a-zA-Z]+\*?)\}")


@cache
def allow_list() -> frozenset[str]:
    """Commands with their backslash, and environments by name. None defines, reads or writes anything."""
    fonts = bundled(90)
    known = [*fonts.math_codes, *fonts.accent_codes, *MACROS, *USUAL, *USUAL.values(), *TEXT_FONTS]
    symbols = [f"\\{name}" for name in (*COMMANDS.split(), *" \t\n\\,:;!>/@-_$'`\"^~=.")]
    return frozenset([*(name for name in known if name.startswith("\\")), *symbols, *ENVIRONMENTS.split()])


def refusal(formula: str, allowed: Set[str]) -> str | None:
    """Say why a formula may not reach TeX, if it may not."""
    if len(formula) > LONGEST_TEXT:
        return f"it has over {LONGEST_TEXT:,} characters"
    if "^^" in formula:
        return "^^ could spell any command"
    depth = 0
    for found in TOKEN.finditer(formula):
        token = found[0]
        if token[0] == "\\" and (found[1] or token) not in allowed:
            return f"{token} is not on the allow-list"
        if token in "%$#" or not (token.isprintable() or token[-1] in "\t\r\n"):
            return f"it has a stray {token if token.isprintable() else ascii(token)}"
        depth += (token == "{") - (token == "}")
        if depth > DEEPEST:
            return f"its groups nest over {DEEPEST} deep"
        if depth < 0:
            break
    return "its braces do not balance" if depth else None
