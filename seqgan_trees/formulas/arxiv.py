"""A grammar for formulas as people write them."""

from collections.abc import Iterator
from itertools import product
from string import ascii_lowercase, ascii_uppercase, digits

from seqgan_trees.formulas.latex_grammar import LatexGrammar
from seqgan_trees.formulas.spellings import (
    ARRAY_COLUMNS,
    BIG_OPERATORS,
    BOLD_ACCENTS,
    BRACKETS,
    CAPITAL_GREEK,
    FUNCTIONS,
    FUNCTIONS_WITH_LIMITS,
    IMPLICATIONS,
    RELATIONS,
    SIZES,
    SPACES,
    STYLES,
    SUMS,
    TABLES,
    TERMS,
    TEXT_MARKS,
    UNPAIRED,
    entries,
    unpaired_command,
)
from seqgan_trees.grammar import Notation, Symbol

WIDEST = 10  # cells in a row, which is the most that amsmath's matrices take
# From the loosest sort to the tightest. Each stretch of text has one place in this order, and so one tree.
INCLUDES = {
    "script": ["formula", "index"],
    "formula": ["condition"],  # with its final punctuation
    "condition": ["list"],
    "list": ["statement"],
    "statement": ["proposition", "implication", "signs"],
    "proposition": ["clause", "connective", "quantified", "qualified", "declaration"],
    "clause": ["relation", "set_apart"],
    "relation": ["sum"],
    "sum": ["summand", "addition"],
    "summand": ["term", "signed"],
    "term": ["product", "multiplication"],
    "argument": ["product", "signed"],
    "product": ["factor", "juxtaposition", "operator"],
    "factor": ["base", "scripted", "application"],
    "scripted": ["subscripted"],
    "base": ["nucleus", "subscripted"],
    "nucleus": ["glyph", "styled", "number", "bare_quantifier"],
    "glyph": ["letter", "digit", "greek", "capital_greek", "constant"],
    "upright": ["latin", "capital_greek"],
    "latin": ["word", "integer"],
    "word": ["letter"],
    "letter": ["lowercase", "capital"],
    "number": ["integer"],
    "integer": ["digit"],
    "operator": ["lower_limited"],
    "lower_limited": ["bare_operator"],
    "bare_operator": ["big_operator"],
    "signs": ["sign"],
    "phrase": ["character"],
    "character": ["letter", "digit", "mark"],
    # What single operands take.
    "operand": ["summand", "integrand"],
    "accentable": ["glyph", "styled", "integer", "sealed"],
    "grouped": ["addition", "signed", "multiplication", "juxtaposition", "application", "sealed"],
    "divided": ["formula", "division"],
    "finished": ["set_apart", "implication", "connective", "quantified", "qualified", "declaration"],
    "spaced": ["summand", "quantified"],
    # The side of an infix may be blank, and its right side may start with the infix's own script.
    **{f"{sort}?": [sort, "blank"] for sort in "script condition list statement proposition".split()},
    **{f"{sort}?": [sort, "blank"] for sort in "clause sum term argument product spaced".split()},
    "right_of_relation": ["sum?", "relation_script", "signs"],
    "right_of_addition": ["summand", "blank", "operation_script"],
    "right_of_multiplication": ["argument?", "operation_script"],
    # A row is at most as wide as its table allows.
    "row_of_1": ["script", "blank"],
    **{f"row_of_{width}": [f"row_of_{width - 1}"] for width in range(2, WIDEST + 1)},
    "lines": ["row_of_1"],
    "case_rows": ["row_of_2"],
    "rows": [f"row_of_{WIDEST}"],
    "array_rows": [f"row_of_{WIDEST}"],
}

# Tables of `entries`.
LEAVES = {
    "greek": "alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi "
    "pi varpi rho varrho sigma varsigma tau upsilon phi varphi chi psi omega varkappa digamma "
    "varGamma varDelta varTheta varLambda varXi varPi varSigma varUpsilon varPhi varPsi varOmega",
    "capital_greek": CAPITAL_GREEK,
    "constant": "partial nabla infty hbar ell imath jmath wp Re Im aleph emptyset prime top bot triangle "
    r"blacktriangle Box neg sharp flat natural dagger:{\dagger} hash:\# percent:\% varnothing intercal "
    "angle measuredangle nexists bigtriangledown triangledown bigtriangleup bigcirc diamondsuit heartsuit "
    "clubsuit spadesuit Diamond blacksquare bigstar therefore because complement vartriangle mho eth ddagger",
    "bare_quantifier": "forall exists",
    "nucleus": r"ldots cdots three_periods:... three_dots:\cdot\cdot\cdot indicator:\mathbb{1} "
    r"vdots ddots two_periods:.. underscore:\_ ampersand:\& section:\S",
    "blank": "blank:{}",
    "big_operator": f"{BIG_OPERATORS} {FUNCTIONS_WITH_LIMITS}",
    "bare_operator": FUNCTIONS,
    "sign": r"plus_sign:+ minus_sign:- pm_sign:\pm mp_sign:\mp asterisk:* star_sign:\star placeholder:\cdot "
    r"circle:\circ bullet_sign:\bullet cross:\times perp_sign:\perp parallel_sign:\parallel less_sign:< "
    r"greater_sign:> up:\uparrow down:\downarrow right:\rightarrow left:\leftarrow both:\leftrightarrow "
    r"vee_sign:\vee wedge_sign:\wedge otimes_sign:\otimes question:? odot_sign:\odot "
    r"oplus_sign:\oplus diamond_sign:\diamond colon_sign:: exclamation:! bar_sign:| "
    r"double_bar_sign:\| slash_sign:/",
}
SIGNS = r"negate:- positive:+ plus_or_minus:\pm minus_or_plus:\mp dual:* star_dual:\star"
LABELLED_ABOVE = (
    r"equal:= to:\rightarrow goes:\longrightarrow sim leq geq less:< greater:> approx simeq equiv cong "
    "mapsto longmapsto Rightarrow Longrightarrow"
)
LABELLED_BELOW = r"equal:= to:\rightarrow goes:\longrightarrow sim simeq approx"
ARROWS = "xrightarrow", "xleftarrow"
CONDITIONS = r"given:| mid divergence:\| typed_divergence:||"
MIDDLES = r"middle_given:\middle| middle_divergence:\middle\| middle_slash:\middle/"
WIDE_SPACES = "quad", "qquad"
ACCENTS = "hat bar tilde vec dot ddot check breve acute grave mathring"
WRAPPERS = (
    "sqrt overline underline widehat widetilde dddot overrightarrow overleftarrow overleftrightarrow "
    "underbrace overbrace boxed pmb"
)
DOUBLE_ACCENTS = (
    "dot_bar dot_vec dot_hat dot_tilde ddot_vec hat_bar hat_vec bar_tilde tilde_bar tilde_tilde vec_hat "
    "bar_hat bar_vec bar_bar hat_tilde hat_hat hat_dot tilde_hat tilde_vec"
)
FONTS = {
    "roman": ("mathrm", "word"),
    "bold": ("mathbf", "upright"),
    "calligraphic": ("mathcal", "capital"),
    "blackboard": ("mathbb", "capital"),
    "bold_italic": ("boldsymbol", "glyph"),
    "sans": ("mathsf", "upright"),
    "typewriter": ("mathtt", "upright"),
    "italic": ("mathit", "upright"),
    "fraktur": ("mathfrak", "latin"),
}
# For words with punctuation, which looks different in maths.
TEXTS = (
    r"text bold_text:\textbf italic_text:\textit sans_text:\textsf typewriter_text:\texttt "
    r"small_capitals:\textsc slanted_text:\textsl"
)
SIZED = {f"{size}_": f"\\{size}" for size in SIZES}
# Each pair comes plain and growing. The first few come in fixed sizes too.
FENCES = {
    "parentheses": ("(", ")"),
    "brackets": ("[", "]"),
    "braces": (r"\{", r"\}"),
    "angles": (r"\langle ", r"\rangle"),
    "abs": ("|", "|"),
    "norm": (r"\|", r"\|"),
    "ket": ("|", r"\rangle"),
    "bra": (r"\langle ", "|"),
    "floor": (r"\lfloor ", r"\rfloor"),
    "ceiling": (r"\lceil ", r"\rceil"),
    "nearest": (r"\lceil ", r"\rfloor"),
    "left_open": ("(", "]"),
    "right_open": ("[", ")"),
}
SIZED_FENCES = 10
HALF_FENCES = {
    **{
        f"opening_{name}": (FENCES[name][0], ".") for name in "parentheses brackets braces angles abs".split()
    },
    **{f"closing_{name}": (".", FENCES[name][1]) for name in "parentheses brackets braces angles".split()},
    "nothing": (".", "."),
    "opening_norm": (r"\|", "."),
    "closing_norm": (".", r"\|"),
}
TYPED_FENCES = {
    "mid_abs": r"\mid #1\mid",
    "mid_ket": r"\mid #1\rangle",
    "typed_angles": "<#1>",
    "typed_ket": "|#1>",
    "typed_bra": "<#1|",
    "typed_norm": r"\parallel #1\parallel",
    "double_brackets": r"[\![#1]\!]",
    "normal_order": ":#1:",
}
# Leaves with another symbol's text are tried after it: `a - b` is read as a difference first.
LAST_TRIED = "sign", "mark", "bare_quantifier"


def arxiv_grammar() -> LatexGrammar:
    """Return the grammar. Every tree compiles."""
    parts = _leaves, _names, _scripts, _operations, _relations, _enclosures, _sentences, _tables, _spaces
    symbols = [symbol for part in parts for symbol in part()]
    symbols.sort(key=lambda symbol: symbol.sort in LAST_TRIED)
    return LatexGrammar(symbols, Notation(missing="{}"), root="formula", includes=INCLUDES)


def _symbol(name: str, template: str, sort: str, *operands: str) -> Symbol:
    return Symbol(name, len(operands), template, sort=sort, operand_sorts=operands)


def _infixes(table: str, sort: str, left: str, right: str) -> Iterator[Symbol]:
    return (_symbol(name, f"#1 {text} #2", sort, left, right) for name, text in entries(table))


def _leaves() -> Iterator[Symbol]:
    for sort, characters in {
        "digit": digits,
        "lowercase": ascii_lowercase,
        "capital": ascii_uppercase,
    }.items():
        yield from (_symbol(character, character, sort) for character in characters)
    for sort, table in LEAVES.items():
        yield from (_symbol(name, text, sort) for name, text in entries(table))
    yield from (_symbol(f"text_{name}", text, "mark") for name, text in entries(TEXT_MARKS))


def _names() -> Iterator[Symbol]:
    """Numbers, words, fonts and accents."""
    yield _symbol("digits", "#1#2", "integer", "digit", "integer")
    yield _symbol("decimal", "#1.#2", "number", "integer", "integer")
    yield _symbol("thousands", "#1{,}#2", "number", "integer", "number")
    yield _symbol("letters", "#1#2", "word", "letter", "word")
    yield _symbol("characters", "#1#2", "phrase", "character", "phrase")
    yield _symbol("function", r"\operatorname{#1}", "bare_operator", "word")
    yield _symbol("function_with_limits", r"\operatorname*{#1}", "big_operator", "word")
    for name, (command, operand) in FONTS.items():
        yield _symbol(name, rf"\{command}{{#1}}", "styled", operand)
    yield _symbol("bold_calligraphic", r"\boldsymbol{\mathcal{#1}}", "styled", "capital")
    for name, command in entries(ACCENTS):
        yield _symbol(name, f"{command}{{#1}}", "nucleus", "accentable")
    for name in DOUBLE_ACCENTS.split():
        yield _symbol(name, r"\{}{{\{}{{#1}}}}".format(*name.split("_")), "nucleus", "glyph")
    for font, accent in product(("bold", "bold_italic"), BOLD_ACCENTS.split()):
        yield _symbol(f"{font}_{accent}", rf"\{FONTS[font][0]}{{\{accent}{{#1}}}}", "nucleus", "glyph")
    # Without the {}, TeX can take a script inside an accent or a group for a second one outside it.
    yield _symbol("sealed", "#1{}", "sealed", "formula")


def _scripts() -> Iterator[Symbol]:
    yield _symbol("subscript", "#1_{#2}", "subscripted", "nucleus", "script")
    yield _symbol("superscript", "#1^{#2}", "scripted", "base", "script")
    yield _symbol("next_subscript", "#1{}_{#2}", "subscripted", "scripted", "script")
    yield _symbol("next_superscript", "#1{}^{#2}", "scripted", "scripted", "script")
    yield _symbol("presubscript", "{}_{#1} #2", "product", "script", "product?")
    yield _symbol("presuperscript", "{}^{#1} #2", "product", "script", "product?")
    yield _symbol("prescripts", "{}_{#1}^{#2} #3", "product", "script", "script", "product?")
    yield _symbol("limits", r"#1\limits", "bare_operator", "big_operator")
    yield _symbol("no_limits", r"#1\nolimits", "bare_operator", "big_operator")
    yield _symbol("lower_limit", "#1_{#2}", "lower_limited", "bare_operator", "script")
    yield _symbol("upper_limit", "#1^{#2}", "operator", "lower_limited", "script")
    for prefix, size in {"": "", **SIZED}.items():
        yield _symbol(f"{prefix}at", f"#1{size}|_{{#2}}", "subscripted", "factor", "script")
    yield _symbol("mid_at", r"#1\mid_{#2}", "subscripted", "factor", "script")
    yield _symbol("signs", "#1 #2", "signs", "sign", "signs")
    yield _symbol("with_signs", "#1 #2", "index", "list", "signs")
    yield _symbol("derivative_index", ", #1", "index", "list")
    yield _symbol("covariant_index", "; #1", "index", "list")
    yield _symbol("lowered", "{}_{#1}", "index", "list")
    yield _symbol("raised", "{}^{#1}", "index", "list")
    # As in the tensor T_{[a} S_{b]}, whose brackets pair across scripts.
    yield from _infixes(UNPAIRED, "index", "list?", "script?")
    for infix, side in {"relation": "sum?", "operation": "argument?"}.items():
        sort = f"{infix}_script"
        yield _symbol(f"{infix}_subscript", "_{#1} #2", sort, "script", side)
        yield _symbol(f"{infix}_superscript", "^{#1} #2", sort, "script", side)
        yield _symbol(f"{infix}_scripts", "_{#1}^{#2} #3", sort, "script", "script", side)


def _operations() -> Iterator[Symbol]:
    yield _symbol("apply", "#1 #2", "application", "operator", "operand")
    yield _symbol("product", "#1 #2", "juxtaposition", "factor", "product")
    # These two read like the two above, so only `grouping.py` makes them.
    yield _symbol("call", "#1 #2", "nucleus", "operator", "nucleus")
    yield _symbol("integrand", "#1 #2", "integrand", "summand", "product")
    yield _symbol("operator", r"\mathop{#1}\limits", "bare_operator", "formula")
    yield _symbol("plain_operator", r"\mathop{#1}\nolimits", "bare_operator", "formula")
    yield _symbol("factorial", "#1!", "factor", "factor")
    yield _symbol("quotient", r"#1/\sim", "factor", "factor")
    yield _symbol("slashed", r"\not #1", "factor", "factor")
    yield _symbol("closely_slashed", r"\not\!#1", "factor", "factor")
    slashes = " ".join(f"{prefix}slash:{size}/" for prefix, size in SIZED.items())
    yield from _infixes(f"{TERMS} {slashes}", "multiplication", "term?", "right_of_multiplication")
    yield from _infixes(SUMS, "addition", "sum?", "right_of_addition")
    yield from (_symbol(name, f"{text} #1", "signed", "summand") for name, text in entries(SIGNS))
    yield _symbol("fractional", ".#1", "number", "integer")


def _relations() -> Iterator[Symbol]:
    yield from _infixes(RELATIONS, "relation", "clause?", "right_of_relation")
    labelled = [(f"{name}_by", rf"\stackrel{{#2}}{{{text}}}") for name, text in entries(LABELLED_ABOVE)]
    labelled += [(f"{name}_as", rf"\underset{{#2}}{{{text}}}") for name, text in entries(LABELLED_BELOW)]
    labelled += [(name, rf"\{name}{{#2}}") for name in ARROWS]
    for name, text in labelled:
        yield _symbol(name, f"#1 {text} #3", "relation", "clause?", "script", "sum?")
    # An arrow with two labels and two sides has an operand too many for one symbol.
    yield _symbol("leads", "#1 #2", "relation", "clause?", "arrow")
    for name in ARROWS:
        yield _symbol(f"{name}_as", rf"\{name}[{{#1}}]{{#2}} #3", "arrow", "script", "script?", "sum?")
    yield _symbol("pmod", r"#1\pmod{#2}", "set_apart", "clause", "formula")


def _enclosures() -> Iterator[Symbol]:
    for name in "frac dfrac tfrac cfrac binom dbinom tbinom".split():
        yield _symbol(name, rf"\{name}{{#1}}{{#2}}", "nucleus", "formula", "formula")
    for name in WRAPPERS.split():
        yield _symbol(name, rf"\{name}{{#1}}", "nucleus", "formula")
    for name, command in entries(TEXTS):
        yield _symbol(name, f"{command}{{#1}}", "styled", "phrase")
    yield _symbol("root", r"\sqrt[{#1}]{#2}", "nucleus", "formula", "formula")
    yield _symbol("stackrel", r"\stackrel{#1}{#2}", "nucleus", "script", "script?")
    yield _symbol("underset", r"\underset{#1}{#2}", "nucleus", "script", "formula")
    yield _symbol("group", "{#1}", "nucleus", "grouped")
    yield _symbol("atop", r"{#1 \atop #2}", "nucleus", "formula", "formula")
    for index, (name, (left, right)) in enumerate(FENCES.items()):
        for prefix, size in {"": "", **(SIZED if index < SIZED_FENCES else {})}.items():
            yield _symbol(prefix + name, f"{size}{left}#1{size}{right}", "nucleus", "formula")
    for name, (left, right) in (FENCES | HALF_FENCES).items():
        yield _symbol(f"growing_{name}", rf"\left{left}#1\right{right}", "nucleus", "divided")
    yield _symbol("evaluated", r"\left.#1\right|", "nucleus", "divided")
    yield from _infixes(MIDDLES, "division", "formula", "divided")
    yield from (_symbol(name, template, "nucleus", "formula") for name, template in TYPED_FENCES.items())
    for (prefix, size), (name, (left, right)) in product({"": "", **SIZED}.items(), BRACKETS.items()):
        yield _symbol(f"unclosed_{prefix}{name}", unpaired_command(size, opens=True) + left, "nucleus")
        yield _symbol(f"unopened_{prefix}{name}", unpaired_command(size, opens=False) + right, "nucleus")


def _sentences() -> Iterator[Symbol]:
    yield from _infixes(IMPLICATIONS, "implication", "proposition?", "statement?")
    yield from _infixes(r"and:\land or:\lor", "connective", "clause", "proposition")
    for name, text in entries(r"for_all:\forall there_exists:\exists there_exists_one:\exists!"):
        yield _symbol(name, f"{text} #1", "quantified", "clause")
    yield _symbol("comma", "#1, #2", "list", "statement", "list")
    yield _symbol("semicolon", "#1; #2", "list", "statement", "list")
    yield _symbol("beside", "#1 #2", "list", "finished", "list")
    yield _symbol("qualified", "#1 #2", "qualified", "proposition", "quantified")
    bars = " ".join(rf"{name}given:{size}| {name}divergence:{size}\|" for name, size in SIZED.items())
    yield from _infixes(f"{CONDITIONS} {bars}", "condition", "list", "condition")
    yield _symbol("colon", "#1 : #2", "condition", "list?", "condition?")
    yield _symbol("declares", "#1 : #2", "declaration", "sum", "clause")
    for name, mark in entries("period:. final_comma:, final_semicolon:;"):
        yield _symbol(name, f"#1{mark}", "formula", "formula")


def _tables() -> Iterator[Symbol]:
    """Each column has its own `&`, so that sorts can count the cells."""
    for name in TABLES:
        rows = {"cases": "case_rows", "gathered": "lines"}.get(name, "rows")
        yield _symbol(name, rf"\begin{{{name}}} #1 \end{{{name}}}", "nucleus", rows)
    for name, columns in ARRAY_COLUMNS.items():
        template = rf"\begin{{array}}{{{columns}}} #1 \end{{array}}"
        yield _symbol(f"array_{name.replace('|', '_')}", template, "nucleus", "array_rows")
    yield _symbol("substack", r"\substack{#1}", "nucleus", "lines")
    for rows, width in {"lines": 1, "case_rows": 2, "rows": WIDEST}.items():
        yield _symbol(rows, r"#1 \\ #2", rows, f"row_of_{width}", rows)
    # An array's \\ would take a [ or a * in the next cell as its option.
    yield _symbol("array_rows", r"#1 \\\relax #2", "array_rows", f"row_of_{WIDEST}", "array_rows")
    yield _symbol("ruled_rows", r"#1 \\ \hline #2", "array_rows", f"row_of_{WIDEST}", "array_rows")
    for width in range(2, WIDEST + 1):
        yield _symbol(f"column_{width}", "#1 & #2", f"row_of_{width}", f"row_of_{width - 1}", "row_of_1")


def _spaces() -> Iterator[Symbol]:
    """A space or a change of style clings to a neighbour, so that it is never an operand itself."""
    for name, space in SPACES.items():
        sorts = ("set_apart", "clause") if name in WIDE_SPACES else ("factor", "factor")
        yield _symbol(f"{name}_space_after", f"#1{space}", *sorts)
        yield _symbol(f"{name}_space_before", f"{space} #1", "signed", "spaced")
    for name, style in STYLES.items():
        yield _symbol(f"{name}_after", f"#1{style}", "factor", "factor")
        yield _symbol(f"{name}_before", f"{style} #1", "signed", "spaced?")
