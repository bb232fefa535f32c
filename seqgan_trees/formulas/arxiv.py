"""A grammar for formulas as people write them."""

from collections.abc import Iterator
from string import ascii_lowercase, ascii_uppercase, digits

from typing_extensions import override

from seqgan_trees.formulas import latex, tokens
from seqgan_trees.formulas.spellings import CAPITAL_GREEK, FUNCTIONS, FUNCTIONS_WITH_LIMITS, SPACES
from seqgan_trees.grammar import Notation, Symbol, TypedGrammar
from seqgan_trees.grammar.parsing import Lexeme

# From the loosest sort to the tightest. Each stretch of text has one place in this order, and so one tree.
INCLUDES = {
    "script": ["formula", "index", "operator"],
    "formula": ["condition"],  # with its final punctuation
    "condition": ["list"],
    "list": ["statement"],
    "statement": ["clause", "signs"],
    "clause": ["relation", "set_apart"],
    "relation": ["sum"],
    "sum": ["summand"],
    "summand": ["term", "signed"],
    "term": ["product"],
    "argument": ["product", "signed"],
    "product": ["factor"],
    "labelled": ["product", "operator"],
    "factor": ["base", "scripted"],
    "scripted": ["subscripted"],
    "base": ["nucleus", "subscripted"],
    "nucleus": ["glyph", "styled", "number"],
    "accentable": ["glyph", "styled", "word", "integer"],
    "glyph": ["letter", "digit", "greek", "capital_greek", "constant"],
    "upright": ["word", "integer", "capital_greek"],
    "word": ["letter"],
    "letter": ["lowercase", "capital"],
    "number": ["integer"],
    "integer": ["digit"],
    "operator": ["lower_limited"],
    "lower_limited": ["bare_operator"],
    "bare_operator": ["big_operator"],
    "signs": ["sign"],
}

# Each entry is a command, named after itself, or a name and its text with a colon between them.
LEAVES = {
    "greek": "alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi "
    "pi varpi rho varrho sigma varsigma tau upsilon phi varphi chi psi omega",
    "capital_greek": CAPITAL_GREEK,
    "constant": "partial nabla infty hbar ell imath jmath wp Re Im aleph emptyset prime top bot triangle "
    r"blacktriangle Box forall exists neg sharp flat natural dagger:{\dagger} hash:\# percent:\%",
    "nucleus": r"ldots cdots three_periods:... three_dots:\cdot\cdot\cdot indicator:\mathbb{1}",
    "big_operator": "sum prod int oint bigoplus bigotimes bigcup bigcap bigwedge bigsqcup coprod "
    + FUNCTIONS_WITH_LIMITS,
    "bare_operator": FUNCTIONS,
    "sign": r"plus_sign:+ minus_sign:- pm_sign:\pm mp_sign:\mp asterisk:* star_sign:\star placeholder:\cdot "
    r"circle:\circ bullet_sign:\bullet cross:\times perp_sign:\perp parallel_sign:\parallel less_sign:< "
    r"greater_sign:> up:\uparrow down:\downarrow right:\rightarrow left:\leftarrow both:\leftrightarrow "
    r"vee_sign:\vee wedge_sign:\wedge otimes_sign:\otimes question:?",
}
SUMS = "plus:+ minus:- pm mp oplus ominus cup vee setminus"
TERMS = (
    r"cdot times slash:/ otimes wedge circ convolve:* star odot bullet cap div backslash mod:\bmod point:."
)
SIGNS = r"negate:- positive:+ plus_or_minus:\pm minus_or_plus:\mp dual:* star_dual:\star"
RELATIONS = (
    r"equal:= less:< greater:> leq geq neq equiv sim simeq approx propto ll gg much_less:<< much_greater:>> "
    "lesssim gtrsim leqslant geqslant define::= defines:=: triangleq in ni subset subseteq "
    "supset supseteq prec succ preceq succeq perp parallel to:\\rightarrow leftarrow leftrightarrow mapsto "
    "longrightarrow longleftrightarrow longmapsto hookrightarrow"
)
IMPLICATIONS = "Rightarrow Leftarrow Leftrightarrow Longrightarrow Longleftrightarrow"
CONDITIONS = r"given:| mid colon:: divergence:\|"
WIDE_SPACES = "quad", "qquad"
ACCENTS = "hat bar tilde vec dot ddot check breve acute widehat widetilde"
DOUBLE_ACCENTS = "dot_bar dot_vec dot_hat dot_tilde ddot_vec hat_bar hat_vec bar_tilde tilde_bar tilde_tilde"
FONTS = {
    "roman": ("mathrm", "word"),
    "bold": ("mathbf", "upright"),
    "calligraphic": ("mathcal", "capital"),
    "blackboard": ("mathbb", "capital"),
    "bold_italic": ("boldsymbol", "glyph"),
    "sans": ("mathsf", "word"),
    "typewriter": ("mathtt", "word"),
    "italic": ("mathit", "word"),
    "fraktur": ("mathfrak", "word"),
}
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
    "left_open": ("(", "]"),
    "right_open": ("[", ")"),
}
SIZED_FENCES = 5
TYPED_FENCES = {
    "mid_abs": r"\mid #1\mid",
    "mid_ket": r"\mid #1\rangle",
    "typed_angles": "<#1>",
    "typed_ket": "|#1>",
    "typed_bra": "<#1|",
    "normal_order": ":#1:",
}
HOLE_LETTER = "\N{LATIN LETTER GLOTTAL STOP}"  # as a letter, a hole keeps the font around it


class LatexGrammar(TypedGrammar):
    """A grammar with LaTeX templates, whose `parse` takes the many spellings that people use."""

    lex = staticmethod(tokens.lex)

    @override
    def spellings(self, text: str, holes: bool) -> list[list[Lexeme]]:
        lexemes = latex.normalise(text.replace("?", HOLE_LETTER) if holes else text)
        if holes:
            lexemes = [
                lexeme._replace(text="?") if lexeme.text == HOLE_LETTER else lexeme for lexeme in lexemes
            ]
        # People put spaces anywhere, and the grammar only beside an operand.
        unspaced = [lexeme for lexeme in lexemes if lexeme.text not in latex.SPACES]
        return [lexemes, unspaced] if len(unspaced) < len(lexemes) else [lexemes]


def arxiv_grammar() -> LatexGrammar:
    """Return the grammar. Every tree compiles, its brackets balance, and none of its operands is empty."""
    symbols = [*_leaves(), *_names(), *_scripts(), *_operations(), *_enclosures(), *_sentences(), *_spaces()]
    symbols.sort(key=lambda symbol: symbol.sort == "sign")  # `a - b` is read as a difference first
    return LatexGrammar(symbols, Notation(missing="{}"), root="formula", includes=INCLUDES)


def _symbol(name: str, template: str, sort: str, *operands: str) -> Symbol:
    return Symbol(name, len(operands), template, sort=sort, operand_sorts=operands)


def _entries(table: str) -> Iterator[tuple[str, str]]:
    for entry in table.split():
        name, _, text = entry.partition(":")
        yield name, text or f"\\{name}"


def _infixes(table: str, sort: str, left: str, right: str) -> Iterator[Symbol]:
    return (_symbol(name, f"#1 {text} #2", sort, left, right) for name, text in _entries(table))


def _leaves() -> Iterator[Symbol]:
    for sort, characters in {
        "digit": digits,
        "lowercase": ascii_lowercase,
        "capital": ascii_uppercase,
    }.items():
        yield from (_symbol(character, character, sort) for character in characters)
    for sort, table in LEAVES.items():
        yield from (_symbol(name, text, sort) for name, text in _entries(table))


def _names() -> Iterator[Symbol]:
    """Numbers, words, fonts and accents. Accents hold no scripts, which TeX would mix with those outside."""
    yield _symbol("digits", "#1#2", "integer", "digit", "integer")
    yield _symbol("decimal", "#1.#2", "number", "integer", "integer")
    yield _symbol("letters", "#1#2", "word", "letter", "word")
    yield _symbol("function", r"\operatorname{#1}", "bare_operator", "word")
    for name, (command, operand) in FONTS.items():
        yield _symbol(name, rf"\{command}{{#1}}", "styled", operand)
    for name, command in _entries(ACCENTS):
        yield _symbol(name, f"{command}{{#1}}", "nucleus", "accentable")
    for name in DOUBLE_ACCENTS.split():
        yield _symbol(name, r"\{}{{\{}{{#1}}}}".format(*name.split("_")), "nucleus", "glyph")


def _scripts() -> Iterator[Symbol]:
    yield _symbol("subscript", "#1_{#2}", "subscripted", "nucleus", "script")
    yield _symbol("superscript", "#1^{#2}", "scripted", "base", "script")
    yield _symbol("next_subscript", "#1{}_{#2}", "subscripted", "scripted", "script")
    yield _symbol("next_superscript", "#1{}^{#2}", "scripted", "scripted", "script")
    yield _symbol("presubscript", "{}_{#1} #2", "product", "script", "product")
    yield _symbol("presuperscript", "{}^{#1} #2", "product", "script", "product")
    yield _symbol("limits", r"#1\limits", "bare_operator", "big_operator")
    yield _symbol("lower_limit", "#1_{#2}", "lower_limited", "bare_operator", "script")
    yield _symbol("upper_limit", "#1^{#2}", "operator", "lower_limited", "script")
    for name, bar in {"at": "|", "big_at": r"\big|", "Big_at": r"\Big|"}.items():
        yield _symbol(name, f"#1{bar}_{{#2}}", "subscripted", "factor", "script")
    yield _symbol("signs", "#1 #2", "signs", "sign", "signs")
    yield _symbol("with_signs", "#1 #2", "index", "list", "signs")
    yield _symbol("derivative_index", ", #1", "index", "list")
    yield _symbol("covariant_index", "; #1", "index", "list")
    yield _symbol("lowered", "{}_{#1}", "index", "list")
    yield _symbol("raised", "{}^{#1}", "index", "list")


def _operations() -> Iterator[Symbol]:
    yield _symbol("apply", "#1 #2", "product", "operator", "argument")
    yield _symbol("product", "#1 #2", "product", "factor", "product")
    yield _symbol("factorial", "#1!", "factor", "factor")
    yield _symbol("slashed", r"\not #1", "factor", "factor")
    yield _symbol("closely_slashed", r"\not\!#1", "factor", "factor")
    yield from _infixes(TERMS, "term", "term", "argument")
    yield from _infixes(SUMS, "sum", "sum", "summand")
    yield from (_symbol(name, f"{text} #1", "signed", "summand") for name, text in _entries(SIGNS))
    yield from _infixes(RELATIONS, "relation", "clause", "sum")
    for name, text in _entries(r"equal_by:= to_by:\rightarrow goes_by:\longrightarrow sim_by:\sim"):
        yield _symbol(name, rf"#1 \stackrel{{#2}}{{{text}}} #3", "relation", "clause", "script", "sum")


def _enclosures() -> Iterator[Symbol]:
    for name in ("frac", "dfrac", "binom"):
        yield _symbol(name, rf"\{name}{{#1}}{{#2}}", "nucleus", "formula", "formula")
    for name in ("sqrt", "overline", "underline"):
        yield _symbol(name, rf"\{name}{{#1}}", "nucleus", "formula")
    yield _symbol("root", r"\sqrt[{#1}]{#2}", "nucleus", "formula", "formula")
    yield _symbol("stackrel", r"\stackrel{#1}{#2}", "nucleus", "script", "script")
    yield _symbol("underset", r"\underset{#1}{#2}", "nucleus", "script", "labelled")
    for index, (name, (left, right)) in enumerate(FENCES.items()):
        sizes = {"": ("", ""), "growing_": (r"\left", r"\right")}
        if index < SIZED_FENCES:
            sizes |= {f"{size}_": (rf"\{size}", rf"\{size}") for size in ("big", "Big", "bigg")}
        for prefix, (before, after) in sizes.items():
            yield _symbol(prefix + name, f"{before}{left}#1{after}{right}", "nucleus", "formula")
    yield _symbol("evaluated", r"\left.#1\right|", "nucleus", "formula")
    yield from (_symbol(name, template, "nucleus", "formula") for name, template in TYPED_FENCES.items())


def _sentences() -> Iterator[Symbol]:
    yield from _infixes(IMPLICATIONS, "statement", "clause", "statement")
    yield _symbol("comma", "#1, #2", "list", "statement", "list")
    yield _symbol("semicolon", "#1; #2", "list", "statement", "list")
    yield _symbol("beside", "#1 #2", "list", "set_apart", "list")
    yield from _infixes(CONDITIONS, "condition", "list", "condition")
    for name, mark in _entries("period:. final_comma:, final_semicolon:;"):
        yield _symbol(name, f"#1{mark}", "formula", "formula")


def _spaces() -> Iterator[Symbol]:
    """A space clings to a neighbour, so that it is never an operand itself."""
    for name, space in SPACES.items():
        sorts = ("set_apart", "clause") if name in WIDE_SPACES else ("factor", "factor")
        yield _symbol(f"{name}_space_after", f"#1{space}", *sorts)
        yield _symbol(f"{name}_space_before", f"{space} #1", "signed", "summand")
