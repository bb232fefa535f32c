"""LaTeX's many names for the same glyphs."""

FUNCTIONS_WITH_LIMITS = "lim max min sup inf det Pr"
FUNCTIONS = "sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan exp log ln arg dim ker deg"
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

_SYNONYMS = {
    r"\leq": r"\le ≤",
    r"\geq": r"\ge ≥",
    r"\neq": r"\ne \not= ≠",
    r"\rightarrow": r"\to →",
    r"\leftarrow": r"\gets",
    r"\Longrightarrow": r"\implies",
    r"\Longleftrightarrow": r"\iff",
    r"\wedge": r"\land",
    r"\vee": r"\lor",
    r"\neg": r"\lnot",
    r"\ni": r"\owns",
    r"\Box": r"\square",
    r"{\dagger}": r"\dagger \dag",
    r"\ldots": r"\dotsc \dotso \hdots …",
    r"\cdots": r"\dotsb \dotsm",
    r"\cdot": r"\cdotp",
    r"\frac": r"\tfrac",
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
    **{f"\\{size}": rf"\{size}l \{size}r \{size}m" for size in ("big", "Big", "bigg", "Bigg")},
}
USUAL = {other: usual for usual, others in _SYNONYMS.items() for other in others.split()}
AS_DELIMITERS = {"<": r"\langle", ">": r"\rangle"}
TEXT_FONTS = {
    **dict.fromkeys((r"\text", r"\mbox", r"\hbox", r"\textrm", r"\textnormal", r"\textup"), r"\mathrm"),
    **{f"\\text{font}": f"\\math{font}" for font in ("bf", "it", "sf", "tt")},
}
# Before these, amsmath's \dots are centred.
BEFORE_CENTRED_DOTS = (
    r"+ - = < > * \cdot \times \otimes \oplus \wedge \vee \cup \cap \circ \leq \geq \rightarrow"
)
