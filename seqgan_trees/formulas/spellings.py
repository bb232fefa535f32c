"""LaTeX's many names for the same glyphs."""

# ruff: noqa: RUF001, RUF003

from collections.abc import Iterator


def entries(table: str) -> Iterator[tuple[str, str]]:
    """Yield names and texts. An entry is a command's name, or a name, a colon and a text."""
    for entry in table.split():
        name, _, text = entry.partition(":")
        yield name, text or f"\\{name}"


def unpaired_command(size: str, opens: bool) -> str:
    r"""Return what stands before a bracket with no partner, given its size such as `\big`, or none."""
    if size:
        return size + ("l" if opens else "r")
    return r"\mathopen" if opens else r"\mathclose"


FUNCTIONS_WITH_LIMITS = "lim max min sup inf det Pr gcd limsup liminf"
FUNCTIONS = (
    "sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan exp log ln arg dim ker deg hom lg"
)
BIG_OPERATORS = (
    "sum prod int oint bigoplus bigotimes bigcup bigcap bigwedge bigsqcup coprod iint iiint bigvee bigodot "
    "biguplus varprojlim varinjlim"
)
SUMS = "plus:+ minus:- pm mp oplus ominus cup vee setminus sqcup uplus amalg boxplus boxminus smallsetminus"
TERMS = (
    r"cdot times slash:/ otimes wedge circ convolve:* star odot bullet cap div backslash mod:\bmod point:. "
    "sqcap ltimes rtimes boxtimes diamond circledast oslash wr triangleright triangleleft lrcorner llcorner"
)
RELATIONS = (
    r"equal:= less:< greater:> leq geq neq equiv sim simeq approx propto ll gg much_less:<< much_greater:>> "
    "lesssim gtrsim leqslant geqslant define::= defines:=: triangleq in ni subset subseteq "
    "supset supseteq prec succ preceq succeq perp parallel to:\\rightarrow leftarrow leftrightarrow mapsto "
    "longrightarrow longleftrightarrow longmapsto hookrightarrow notin cong models vdash dashv vDash Vdash "
    "doteq asymp nmid subsetneq supsetneq nsubseteq sqsubseteq Subset leqq geqq nleq ngeq nsim gtrless "
    "lessgtr lessapprox gtrapprox preccurlyeq succcurlyeq precsim succsim thicksim thickapprox approxeq "
    "varpropto frown smile unlhd vartriangleleft vartriangleright uparrow downarrow nearrow searrow "
    "Downarrow twoheadrightarrow rightharpoonup longleftarrow hookleftarrow rightsquigarrow rightrightarrows "
    r"rightleftarrows rightleftharpoons nrightarrow upharpoonright multimap "
    r"leftrightarrows Uparrow smallfrown shortparallel produces:::= modulo:\mod{} double_equal:== "
    + " ".join(
        rf"not_{name}:\not\{name}"
        for name in "in equiv subset subseteq sim approx leq rightarrow models vdash".split()
    )
)
RELATION_TEXTS = {text for _, text in entries(RELATIONS)}
IMPLICATIONS = "Rightarrow Leftarrow Leftrightarrow Longrightarrow Longleftrightarrow Longleftarrow"
UNPAIRED = "opens_parenthesis:( closes_parenthesis:) opens_bracket:[ closes_bracket:] restricts:|"
OPENERS = "(", "[", r"\{", r"\langle", r"\lfloor", r"\lceil"
CLOSERS = ")", "]", r"\}", r"\rangle", r"\rfloor", r"\rceil"
BRACKETS = {"parenthesis": ("(", ")"), "bracket": ("[", "]"), "brace": (r"\{", r"\}")}
BARS = "|", r"\|"
CONNECTIVES = {r"\land": r"\wedge", r"\lor": r"\vee"}
BOLD_ACCENTS = "hat bar tilde dot"
TABLES = "matrix pmatrix bmatrix Bmatrix vmatrix Vmatrix smallmatrix aligned cases gathered".split()
CAPITAL_GREEK = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"

# From the narrowest to the widest, which is the order that a run of them is put in.
SPACES = {
    "negative": r"\!",
    "thin": r"\,",
    "medium": r"\:",
    "thick": r"\;",
    "word": "\\ ",
    "quad": r"\quad",
    "qquad": r"\qquad",
}
WIDTHS = dict(zip(SPACES.values(), (-3, 3, 4, 5, 6, 18, 36), strict=True))  # in mu, an eighteenth of an em
MU_PER_UNIT = {"mu": 1, "em": 18, "ex": 7.7, "pt": 1.8, "bp": 1.8, "px": 1.8, "mm": 5.1, "cm": 51, "in": 130}
STYLES = {
    "display_style": r"\displaystyle",
    "text_style": r"\textstyle",
    "script_style": r"\scriptstyle",
    "script_script_style": r"\scriptscriptstyle",
}
SIZES = "big", "Big", "bigg", "Bigg"

_SYNONYMS = {
    r"\leq": r"\le",
    r"\geq": r"\ge",
    r"\neq": r"\ne \not=",
    r"\rightarrow": r"\to",
    r"\leftarrow": r"\gets",
    r"\Longrightarrow": r"\implies",
    r"\Longleftrightarrow": r"\iff",
    r"\wedge": r"\land",
    r"\vee": r"\lor",
    r"\neg": r"\lnot",
    r"\ni": r"\owns",
    r"\Box": r"\square",
    r"{\dagger}": r"\dagger \dag",
    r"\ldots": r"\dotsc \dotso \hdots",
    r"\cdots": r"\dotsb \dotsm \dotsi",
    r"\cdot": r"\cdotp",
    r"\Longleftarrow": r"\impliedby",
    r"\rightsquigarrow": r"\leadsto",
    r"\upharpoonright": r"\restriction",
    r"\vartriangleleft": r"\lhd",
    r"\vartriangleright": r"\rhd",
    r"\ddagger": r"\ddag",
    r"\Diamond": r"\lozenge",
    r"\int\limits": r"\intop",
    r"\mod{}": r"\mod",
    "/": r"\slash",
    r"\!": r"\negthinspace \negmedspace \negthickspace",
    r"\stackrel": r"\overset",
    r"\boldsymbol": r"\bm",
    r"\mathbb": r"\Bbb",
    "*": r"\ast",
    ":": r"\colon",
    "|": r"\vert \lvert \rvert",
    r"\|": r"\Vert \lVert \rVert",
    "[": r"\lbrack",
    "]": r"\rbrack",
    r"\{": r"\lbrace",
    r"\}": r"\rbrace",
    "_": r"\sb",
    "^": r"\sp",
    r"\,": r"\thinspace",
    r"\:": r"\> \medspace",
    r"\;": r"\thickspace",
    "\\ ": "~ \\ \\enspace \\enskip",
    **{f"\\math{font}": f"\\{font}" for font in ("rm", "bf", "cal", "sf", "tt", "it")},
    **{f"\\{size}": rf"\{size}l \{size}r \{size}m" for size in SIZES},
}
USUAL = {other: usual for usual, others in _SYNONYMS.items() for other in others.split()}

# What is replaced before it is read: other packages' commands by their nearest in amsmath, and Unicode.
_ALIASES = {
    r"\mathcal": r"\mathscr \EuScript",
    r"\mathbb": r"\mathbbm \mathds \varmathbb",
    r"\mathfrak": r"\frak \EuFrak",
    r"\mathbf": r"\bold",
    r"\boldsymbol": r"\mathbold",
    r"\operatorname*": r"\operatornamewithlimits",
    r"\limits": r"\displaylimits",
    "~": r"\space \nobreakspace",
    "|": r"\arrowvert",
    r"\\": r"\cr \crcr",
    r"\begin{aligned}": r"\aligned",
    r"\end{aligned}": r"\endaligned",
    ":=": r"\coloneqq \coloneq \colonequals ≔",
    "=:": r"\eqqcolon \equalscolon ≕",
    ":": "\\vcentcolon \N{RATIO}",
    ".": r"\ldotp",
    "(": r"\lparen",
    ")": r"\rparen",
    r"[\![": r"\llbracket ⟦",
    r"]\!]": r"\rrbracket ⟧",
    "-": "\N{MINUS SIGN} \N{EN DASH}",
    "*": "\N{ASTERISK OPERATOR}",
    "'": "\N{PRIME} \N{RIGHT SINGLE QUOTATION MARK}",
    "''": "\N{DOUBLE PRIME}",
    r"^\circ": "°",
    **{f"\\{name}": f"\\{name.title()}" for name in "hat bar tilde vec dot ddot check breve acute".split()},
}
_UNICODE = (
    "≤leq ≥geq ≠neq ≈approx ≡equiv ∼sim ≃simeq ≅cong ∝propto ≪ll ≫gg ⩽leqslant ⩾geqslant ≲lesssim ≳gtrsim "
    "≜triangleq ≺prec ≻succ ⪯preceq ⪰succeq ∈in ∉notin ∋ni ⊂subset ⊆subseteq ⊊subsetneq ⊃supset ⊇supseteq "
    "⊥perp ∥parallel ∣mid ∤nmid ⊢vdash ⊨models →to ←leftarrow ↔leftrightarrow ↦mapsto ⟶longrightarrow "
    "↪hookrightarrow ↑uparrow ↓downarrow ⇒Rightarrow ⇐Leftarrow ⇔Leftrightarrow ⟹implies ⟸impliedby ⟺iff "
    "±pm ∓mp ×times ÷div ·cdot ⋅cdot ∘circ •bullet ⋆star ⊕oplus ⊖ominus ⊗otimes ⊙odot ∪cup ∩cap ∖setminus "
    "∧wedge ∨vee ¬neg ∀forall ∃exists ∄nexists ∅emptyset ∞infty ∂partial ∇nabla ∆Delta ℏhbar ℓell ℵaleph "
    "℘wp ℜRe ℑIm †dagger ⊤top ∠angle □Box ∑sum ∏prod ∐coprod ∫int ∬iint ∭iiint ∮oint ⋃bigcup ⋂bigcap "
    "⨁bigoplus ⨂bigotimes √sqrt ⟨langle ⟩rangle ⌊lfloor ⌋rfloor ⌈lceil ⌉rceil ‖Vert …ldots ⋯cdots ⋮vdots "
    "⋱ddots αalpha βbeta γgamma δdelta ϵepsilon εvarepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa "
    "λlambda μmu µmu νnu ξxi πpi ϖvarpi ρrho ϱvarrho σsigma ςvarsigma τtau υupsilon ϕphi φvarphi χchi ψpsi "
    "ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega"
)
ALIASES = {other: usual for usual, others in _ALIASES.items() for other in others.split()}
ALIASES |= {entry[0]: f"\\{entry[1:]}" for entry in _UNICODE.split()}
ALIASES |= {f"\\up{usual[1:]}": usual for other, usual in ALIASES.items() if "α" <= other <= "ϵ"}
# By a word in the name of a letter such as ℝ.
UNICODE_FONTS = {
    "DOUBLE-STRUCK": r"\mathbb",
    "SCRIPT": r"\mathcal",
    "FRAKTUR": r"\mathfrak",
    "BLACK-LETTER": r"\mathfrak",
    "SANS-SERIF": r"\mathsf",
    "MONOSPACE": r"\mathtt",
    "BOLD ITALIC": r"\boldsymbol",
    "BOLD": r"\mathbf",
}
# What the grammar of an older run has instead.
NEAREST = {r"\tfrac": r"\frac", r"\operatorname*": r"\operatorname"}
ENVIRONMENTS = {"split": "aligned", "alignedat": "aligned", "dcases": "cases"}
# An array gets the one of these that aligns the most of its columns alike.
ARRAY_COLUMNS = {
    columns: columns + columns[-1] * (10 - len(columns.replace("|", "")))
    for columns in "l c r rl cl lr rcl lcl c|c cc|c ccc|c c|c|c".split()
}
AS_DELIMITERS = {"<": r"\langle", ">": r"\rangle"}
TEXT_FONTS = {
    **dict.fromkeys((r"\text", r"\mbox", r"\hbox", r"\textrm", r"\textnormal", r"\textup"), r"\mathrm"),
    **{f"\\text{font}": f"\\math{font}" for font in ("bf", "it", "sf", "tt")},
    r"\textmd": r"\mathrm",
    r"\emph": r"\mathit",
    r"\textsc": r"\textsc",
    r"\textsl": r"\textsl",
}
AS_TEXT = {r"\mathrm": r"\text", r"\mathit": r"\textit"}
TEXT_SWITCHES = {
    **{f"\\{font}": f"\\text{font}" for font in ("rm", "bf", "it", "sf", "tt", "sc", "sl")},
    **{f"\\{name}": f"\\text{name[:2]}" for name in "rmfamily sffamily ttfamily bfseries".split()},
    **{f"\\{font}shape": f"\\text{font}" for font in ("up", "it", "sc", "sl")},
    r"\normalfont": r"\text",
    r"\em": r"\emph",
}
# The style whose letters have this size. The sizes between count as the normal one.
TEXT_SIZES = {
    r"\tiny": r"\scriptscriptstyle",
    r"\scriptsize": r"\scriptstyle",
    **dict.fromkeys((r"\footnotesize", r"\small", r"\normalsize"), r"\textstyle"),
}
TEXT_MARKS = (
    "period:. comma:, hyphen:- slash:/ apostrophe:' backquote:` quote:\" colon:: semicolon:; exclamation:! "
    r"open:( close:) open_bracket:[ close_bracket:] plus:+ equal:= asterisk:* underscore:\_ ampersand:\& "
    r"percent:\% hash:\# question:?"
)
# Before these, amsmath's \dots are centred.
BEFORE_CENTRED_DOTS = {
    *RELATION_TEXTS,
    *(text for _, text in entries(f"{SUMS} {TERMS} {IMPLICATIONS} {BIG_OPERATORS} mid colon::")),
} - {
    *r"/ . \backslash \bmod \mod{} \lrcorner \llcorner \uparrow \downarrow \Uparrow \Downarrow".split(),
    *r"\cong \models \neq \notin \varinjlim \varprojlim".split(),
}
