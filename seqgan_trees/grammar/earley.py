"""From text back to trees for any templates and sorts, by Lark's Earley parser. It knows no precedence."""

import json

import lark

from seqgan_trees.errors import ParseError
from seqgan_trees.grammar.parsing import Lexeme
from seqgan_trees.grammar.symbol import Candidates, Symbol
from seqgan_trees.grammar.tree import Tree, assemble


class EarleyParser:
    """Each set of candidates is a rule, and each symbol an alternative. Templates show operands in order."""

    def __init__(self, symbols: list[Symbol], candidates: Candidates) -> None:
        self._symbols, names = symbols, {candidates(None, 0): "start"}

        def spelled(symbol: Symbol, piece: str | int) -> str:
            if isinstance(piece, int):
                return names.setdefault(candidates(symbol, piece), f"r{len(names)}")
            return " ".join(json.dumps(letter, ensure_ascii=False) for letter in "".join(piece.split()))

        forms = [
            " ".join(spelled(symbol, piece) for piece in symbol.pieces) + f" -> s{index}"
            for index, symbol in enumerate(symbols)
        ]
        rules = [f"{name}: {' | '.join(forms[at] for at in sorted(ids))}" for ids, name in names.items()]
        self._parser = lark.Lark("\n".join(rules), lexer="basic")

    def parse(self, lexemes: list[Lexeme], text: str) -> Tree:
        """Return a tree that `lexemes` spell. They come from `text`, which errors show."""
        positions = [lexeme.position for lexeme in lexemes for _ in lexeme.text]
        try:
            syntax = self._parser.parse("".join(lexeme.text for lexeme in lexemes))
        except lark.UnexpectedEOF:
            raise ParseError("the text ends too early", text, len(text.rstrip())) from None
        except lark.UnexpectedInput as error:
            position = positions[error.pos_in_stream or 0]
            raise ParseError(f"{text[position]} cannot stand here", text, position) from None
        return assemble([self._symbols[int(node.data[1:])] for node in syntax.iter_subtrees_topdown()])
