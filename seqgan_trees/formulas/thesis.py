"""The thesis's 148 symbols."""

from string import ascii_letters, digits

from seqgan_trees.grammar import ArityGrammar, Notation, Symbol

# Precedence, loosest first. OPERATOR is for what reaches over all that follows it, such as a sum sign.
ANY, RELATION, COMBINATION, SUM, OPERATOR, PRODUCT, FACTOR, POSTFIX, CLOSED = range(9)

NAMED_LEAVES = (
    "infty Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega "
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu "
    "nu xi pi rho sigma tau upsilon phi chi psi omega"
)
EXTREMA = {
    "max": r"\max",
    "min": r"\min",
    "argmax": r"\operatorname*{argmax}",
    "argmin": r"\operatorname*{argmin}",
}
MEASURES = {"expectation": r"\mathbb{E}", "probability": r"\mathbb{P}"}
RELATIONS = {
    "equal": "=",
    "less": "<",
    "greater": ">",
    "leq": r"\leq",
    "geq": r"\geq",
    "subset": r"\subset",
    "subseteq": r"\subseteq",
    "in": r"\in",
    "propto": r"\propto",
}


def thesis_grammar() -> ArityGrammar:
    """Return the thesis's grammar. Every tree compiles, and has the brackets that its reading needs."""
    symbols = [
        *(Symbol(character, 0) for character in ascii_letters + digits),
        *(Symbol(name, 0, f"\\{name}") for name in NAMED_LEAVES.split()),
        *_unary(),
        *_binary(),
        *(
            _operator(name, rf"\{name}\nolimits_{{#1}}^{{#2}} #3", OPERATOR, ANY, ANY, OPERATOR)
            for name in ("sum", "prod", "int")
        ),
    ]
    # An empty group, so that a missing base does not hand its script to the symbol before it.
    return ArityGrammar(symbols, Notation(missing="{}"))


def _unary() -> list[Symbol]:
    return [
        _operator("sqrt", r"\sqrt{#1}", FACTOR, ANY),
        _operator("factorial", "#1!", POSTFIX, CLOSED),
        *(_operator(name, f"{text} #1", OPERATOR, OPERATOR) for name, text in EXTREMA.items()),
        _operator("inverse", "#1^{-1}", POSTFIX, CLOSED),
        *(
            _operator(name, rf"\{name} #1", OPERATOR, FACTOR)
            for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
        ),
        _operator("sigmoid", r"\sigma(#1)", CLOSED, ANY),
        _operator("transpose", r"#1^{\top}", POSTFIX, CLOSED),
        _operator("prime", "#1'", POSTFIX, CLOSED),
        _operator("abs", r"\lvert #1\rvert", CLOSED, ANY),
        _operator("norm", r"\lVert #1\rVert", CLOSED, ANY),
        *(_operator(name, f"{text}[#1]", CLOSED, ANY) for name, text in MEASURES.items()),
        _operator("brackets", "(#1)", CLOSED, ANY),
        _operator("negate", "-#1", SUM, OPERATOR),
    ]


def _binary() -> list[Symbol]:
    return [
        *(
            _operator(f"{name}_over", f"{text}_{{#1}} #2", OPERATOR, ANY, OPERATOR)
            for name, text in EXTREMA.items()
        ),
        *(
            _operator(f"{name}_over", f"{text}_{{#1}}[#2]", CLOSED, ANY, ANY)
            for name, text in MEASURES.items()
        ),
        _operator("plus", "#1 + #2", SUM, SUM, OPERATOR),
        _operator("minus", "#1 - #2", SUM, SUM, OPERATOR),
        _operator("cdot", r"#1 \cdot #2", PRODUCT, PRODUCT, FACTOR),
        _operator("times", r"#1 \times #2", PRODUCT, PRODUCT, FACTOR),
        _operator("frac", r"\frac{#1}{#2}", FACTOR, ANY, ANY),
        _operator("mod", r"#1 \bmod #2", COMBINATION, FACTOR, FACTOR),
        _operator("power", "#1^{#2}", POSTFIX, CLOSED, ANY),
        _operator("derivative", r"\frac{\partial #1}{\partial #2}", FACTOR, POSTFIX, POSTFIX),
        *(
            _operator(name, f"#1 {text} #2", RELATION, COMBINATION, COMBINATION)
            for name, text in RELATIONS.items()
        ),
        _operator("cup", r"#1 \cup #2", COMBINATION, PRODUCT, PRODUCT),
        _operator("cap", r"#1 \cap #2", COMBINATION, PRODUCT, PRODUCT),
        _operator("apply", "#1(#2)", CLOSED, POSTFIX, ANY),
    ]


def _operator(name: str, template: str, precedence: int, *operands: int) -> Symbol:
    return Symbol(name, len(operands), template, precedence=precedence, operand_precedence=operands)
