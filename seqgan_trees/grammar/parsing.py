"""From text back to words, by matching it against the templates."""

import re
from collections import defaultdict
from typing import NamedTuple, Protocol

from seqgan_trees.errors import ParseError
from seqgan_trees.grammar.transcription import Draft, Frame, Transcription
from seqgan_trees.grammar.tree import Tree, assemble

MOST_DRAFTS = 64  # readings that are followed side by side


class Lexeme(NamedTuple):
    text: str
    position: int
    """Where in the user's text it comes from."""


def lex(text: str) -> list[Lexeme]:
    """Return the characters that are not spaces. A backslash joins the word or the character after it."""
    return [Lexeme(found[0], found.start()) for found in re.finditer(r"\\[a-zA-Z]+|\\.|\S", text)]


class Parser(Protocol):
    def parse(self, lexemes: list[Lexeme], text: str) -> Tree: ...


class TemplateParser:
    """Follows every token that the text could stand for: a bar may open, close or divide.

    Of several readings, the one that first has a longer stretch of text wins, then the one that first
    closes an operand, and then the one that first has an earlier symbol of the alphabet.
    """

    def __init__(self, transcription: Transcription) -> None:
        self._transcription = transcription
        spellings = [[lexeme.text for lexeme in lex(text)] for text in transcription.texts]
        self._known = {text for spelling in spellings for text in spelling}
        self._tokens: dict[str, list[tuple[int, list[str]]]] = defaultdict(list)
        for token, spelling in sorted(
            enumerate(spellings), key=lambda entry: (-len(entry[1]), entry[0] < transcription.end)
        ):
            if spelling:
                self._tokens[spelling[0]].append((token, spelling))

    def parse(self, lexemes: list[Lexeme], text: str) -> Tree:
        """Return the tree that `lexemes` spell. They come from `text`, which errors show."""
        texts = [lexeme.text for lexeme in lexemes]
        # At each lexeme, the drafts that reach it, each with the ranks of its choices.
        reached: dict[int, list[tuple[bytes, Draft]]] = {0: [(b"", self._transcription.empty)]}
        for at, lexeme in enumerate(lexemes):
            drafts = _best(reached.pop(at, []))
            for rank, (token, spelling) in enumerate(self._tokens.get(lexeme.text, ())):
                if texts[at : at + len(spelling)] == spelling:
                    for choices, draft in drafts:
                        if longer := self._transcription.step(draft, token):
                            ranked = choices + rank.to_bytes(2), longer
                            reached.setdefault(at + len(spelling), []).append(ranked)
            if not reached:
                fault = "cannot stand here" if lexeme.text in self._known else "is not in the grammar"
                raise ParseError(f"{lexeme.text} {fault}", text, lexeme.position)
        for _, draft in _best(reached[len(lexemes)]):
            if word := self._transcription.whole(draft):
                symbols = (self._transcription.symbols[index] for index in word)
                return assemble(tuple((symbol, symbol.arity) for symbol in symbols))
        raise ParseError("an operand or a closing bracket is missing", text, len(text.rstrip()))


def _best(drafts: list[tuple[bytes, Draft]]) -> list[tuple[bytes, Draft]]:
    """Sort drafts by their choices, and drop those whose future is that of a better one."""
    if len(drafts) < 2:
        return drafts
    by_future: dict[tuple[object, ...], tuple[bytes, Draft]] = {}
    for choices, draft in sorted(drafts, key=lambda entry: entry[0]):
        future: list[object] = [draft.operand and draft.operand[0]]
        frame: Frame | None = draft.frame
        while frame:
            future.append(frame.slot)
            frame = frame.outer
        by_future.setdefault(tuple(future), (choices, draft))
    return list(by_future.values())[:MOST_DRAFTS]
