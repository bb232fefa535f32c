"""From text back to trees for any templates and sorts, by Lark's Earley parser. It knows no precedence."""

from collections.abc import Callable, Iterator
from typing import Any

import lark

from seqgan_trees.errors import ParseError
from seqgan_trees.grammar.parsing import Lexeme
from seqgan_trees.grammar.symbol import Candidates, Symbol
from seqgan_trees.grammar.tree import Tree, assemble


class EarleyParser:
    """Each set of candidates is a rule, and each symbol an alternative. Templates show operands in order."""

    def __init__(
        self, symbols: list[Symbol], candidates: Candidates, lex: Callable[[str], list[Lexeme]]
    ) -> None:
        self._symbols, names = symbols, {candidates(None, 0): "start"}
        self._terminals = terminals = {"": "UNKNOWN"}

        def spelled(symbol: Symbol, piece: str | int) -> str:
            if isinstance(piece, int):
                return names.setdefault(candidates(symbol, piece), f"r{len(names)}")
            return " ".join(terminals.setdefault(text, f"T{len(terminals)}") for text, _ in lex(piece))

        forms = [
            " ".join(filter(None, (spelled(symbol, piece) for piece in symbol.pieces))) for symbol in symbols
        ]
        # Lark refuses two alternatives that read alike, and either would do.
        distinct = ({forms[at]: at for at in sorted(ids, reverse=True)} for ids in names)
        rules = [
            f"{name}: {' | '.join(f'{form} -> s{at}' for form, at in reversed(own.items()))}"
            for name, own in zip(names.values(), distinct, strict=True)
        ]
        self._parser = lark.Lark(
            "\n".join([*rules, f"%declare {' '.join(terminals.values())}"]), lexer=_Lexed
        )

    def parse(self, lexemes: list[Lexeme], text: str) -> Tree:
        """Return a tree that `lexemes` spell. They come from `text`, which errors show."""
        tokens: Any = [lark.Token(self._terminals.get(unit, "UNKNOWN"), unit, at) for unit, at in lexemes]
        try:
            syntax = self._parser.parse(tokens)
        except lark.UnexpectedEOF:
            raise ParseError("the text ends too early", text, len(text.rstrip())) from None
        except lark.UnexpectedToken as error:
            raise ParseError(f"{error.token} cannot stand here", text, error.token.start_pos or 0) from None
        return assemble([self._symbols[int(node.data[1:])] for node in syntax.iter_subtrees_topdown()])


class _Lexed(lark.lexer.Lexer):
    """Hands on tokens that are made already."""

    def __init__(self, _: object) -> None: ...

    def lex(self, tokens: Any) -> Iterator[lark.Token]:  # type: ignore[override]
        yield from tokens
