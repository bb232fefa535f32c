"""How common the thesis's symbols are, for the frequency bias of its experiments 2 to 5."""

import re
from collections import Counter
from collections.abc import Sequence

from seqgan_trees.formulas.thesis import thesis_grammar
from seqgan_trees.formulas.tokens import lex

# A rough guess at machine-learning papers, counted from no data. Every other symbol has weight 1.
GUESSED = {
    40: "apply equal x i 1",
    25: "plus minus power t n 2 k brackets",
    12: "frac cdot y j f p w 0 theta sum",
    6: "a b c d m s z h g r N T X W L in leq norm transpose negate alpha lambda mu sigma",
    3: "e l q u v A B C D K M P R S Y 3 beta gamma delta epsilon eta phi pi abs sqrt prime inverse "
    "expectation expectation_over geq times int max_over min_over",
}

# How sources spell operators, once spaces are taken out. The first match wins, so special cases come first.
_WITH_OPTIONAL_SUBSCRIPT = {
    "argmax": r"\\?arg *(?:\\,)?\\?max *\}?",
    "argmin": r"\\?arg *(?:\\,)?\\?min *\}?",
    "max": r"\\max ",
    "min": r"\\min ",
    "expectation": r"\\mathbb (?:E|\{E\})",
    "probability": r"\\mathbb (?:P|\{P\})|\\Pr ",
}
SPELLINGS = {
    **{f"{name}_over": rf"(?:{text})(?:\\limits )?_" for name, text in _WITH_OPTIONAL_SUBSCRIPT.items()},
    **_WITH_OPTIONAL_SUBSCRIPT,
    "ignored": r"\\(?:begin|end|label|text[a-z]*|mbox) \{[^{}]*\}",
    "derivative": r"\\frac \{\\partial ",
    "frac": r"\\[dt]?frac |/",
    "inverse": r"\^\{-1\}",
    "transpose": r"\^(?:T|\\top |\{T\}|\{\\top \})",
    "prime": r"'|\^\{?\\prime ",
    "power": r"\^",
    "sigmoid": r"\\sigma (?:\\left )?\(",
    "apply": r"(?<=[A-Za-z}])(?:\\left )?\(",
    "brackets": r"\(",
    "norm": r"\\[lr]?Vert |\\\|",
    "abs": r"\\[lr]?vert |\|",
    "negate": r"(?:^|(?<=[=({\[]))-",
    "minus": "-",
    "plus": r"\+",
    "equal": "=",
    "less": "<",
    "greater": ">",
    "factorial": "!",
    "leq": r"\\leq? ",
    "geq": r"\\geq? ",
    "mod": r"\\[bp]?mod ",
}
# All other symbols are spelled as they are named: a command, a letter or a digit.
TOKEN = re.compile(
    "|".join(f"(?P<{name}>{text})" for name, text in SPELLINGS.items()) + r"|\\[a-zA-Z]+ |\\.|\w"
)


def symbol_frequencies(sources: Sequence[str] = ()) -> dict[str, float]:
    """Return each thesis symbol's share: counted in LaTeX `sources`, plus one, or else guessed."""
    counts = Counter({symbol.name: 1 for symbol in thesis_grammar().alphabet})
    if sources:
        counts.update(name for source in sources for name in _names_in(source) if name in counts)
    else:
        counts |= Counter({name: weight for weight, names in GUESSED.items() for name in names.split()})
    return {name: count / counts.total() for name, count in counts.items()}


def _names_in(source: str) -> list[str]:
    # Leave one space after each command, and none elsewhere.
    tokens = [token for token, _ in lex(re.sub(r"(?<!\\)%.*", "", source))]
    tidy = "".join(f"{token} " if token[1:].isalpha() else token for token in tokens)
    names = Counter(token.lastgroup or token[0].strip("\\ ") for token in TOKEN.finditer(tidy))
    names["abs"], names["norm"] = names["abs"] // 2, names["norm"] // 2  # bars come in pairs
    return list(names.elements())
