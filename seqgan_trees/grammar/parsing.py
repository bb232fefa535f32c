"""From text back to words, by matching it against the templates."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple, Protocol

from seqgan_trees.errors import ParseError
from seqgan_trees.grammar.transcription import Draft, Slot, Transcription, slots
from seqgan_trees.grammar.tree import Tree, assemble

MOST_EFFORT = 500_000  # the summed sizes of the drafts that reach a place which another has reached
Option = tuple[int | None, list[str]]  # a token, or none to pass over text, and the lexemes that it uses up
Chooser = Callable[[int, Draft], Iterable[Option]]  # gives the options at a place, the likeliest first


class Lexeme(NamedTuple):
    text: str
    position: int
    """Where in the user's text it comes from."""


class Parser(Protocol):
    def parse(self, lexemes: list[Lexeme], text: str) -> Tree: ...


class TemplateParser:
    """Tries every token that the text could stand for: a bar may open, close or divide.

    Of several readings, the one that first has a longer stretch of text wins, then the one that first
    closes an operand, and then the one that first has an earlier symbol of the alphabet. The symbols named in
    `last` come after all others.
    """

    def __init__(
        self, transcription: Transcription, lex: Callable[[str], list[Lexeme]], last: Container[str] = ()
    ) -> None:
        self._transcription = transcription
        spellings = [[lexeme.text for lexeme in lex(text)] for text in transcription.texts]
        self.known = {text for spelling in spellings for text in spelling}
        self._tokens: dict[str, list[tuple[int, list[str]]]] = defaultdict(list)
        late = {index for index, symbol in enumerate(transcription.symbols) if symbol.name in last}
        for token, spelling in sorted(
            enumerate(spellings),
            key=lambda entry: (entry[0] in late, -len(entry[1]), entry[0] < transcription.end),
        ):
            if spelling:
                self._tokens[spelling[0]].append((token, spelling))
        self._options: dict[tuple[str, Slot, bool], list[Option]] = {}

    def parse(self, lexemes: list[Lexeme], text: str) -> Tree:
        """Return the tree that `lexemes` spell. They come from `text`, which errors show."""
        texts = [*(text for text, _ in lexemes), ""]
        return self._search(lexemes, text, lambda at, draft: self._options_for(texts[at], draft))

    def _search(self, lexemes: list[Lexeme], text: str, choose: Chooser) -> Tree:
        transcription, texts = self._transcription, [text for text, _ in lexemes]
        # Depth first: each entry is a place, the draft there, and the tokens that are left to try.
        waiting: list[tuple[int, Draft, Iterator[Option]]] = []
        visits = _Visits()
        at, draft = 0, transcription.empty
        while True:
            is_new = visits.add(at, draft)
            if visits.effort > MOST_EFFORT:
                raise ParseError("the text can be read in too many ways", text, lexemes[at - 1].position)
            if at == len(texts) and (word := transcription.whole(draft)):
                return assemble([transcription.symbols[index] for index in word])
            if is_new:
                waiting.append((at, draft, iter(choose(at, draft))))
            if not (advanced := self._advance(waiting, texts)):
                raise self._error(lexemes, max(visits.firsts), text)
            at, draft = advanced

    def _advance(
        self, waiting: list[tuple[int, Draft, Iterator[Option]]], texts: list[str]
    ) -> tuple[int, Draft] | None:
        while waiting:
            at, draft, options = waiting[-1]
            for token, spelling in options:
                stop = at + len(spelling)
                if token is None:
                    return stop, draft
                if texts[at:stop] == spelling and (longer := self._transcription.step(draft, token)):
                    return stop, longer
            waiting.pop()
        return None

    def _options_for(self, text: str, draft: Draft) -> list[Option]:
        key = text, draft[0].bound, bool(draft[1])
        if key not in self._options and text in self._tokens:
            fits = self._transcription.may_follow
            self._options[key] = [option for option in self._tokens[text] if fits(option[0], *key[1:])]
        return self._options.get(key, [])

    def _error(self, lexemes: list[Lexeme], furthest: int, text: str) -> ParseError:
        if furthest == len(lexemes):
            return ParseError("an operand or a closing bracket is missing", text, len(text.rstrip()))
        culprit, position = lexemes[furthest]
        fault = "cannot stand here" if culprit in self.known else "is not in the grammar"
        return ParseError(f"{culprit} {fault}", text, position)


class _Visits:
    """The drafts that have reached each place. Most places see only one, whose future is never worked out."""

    def __init__(self) -> None:
        self.firsts: dict[int, Draft] = {}
        self._futures: dict[int, set[tuple[object, ...]]] = {}
        self.effort = 0

    def add(self, at: int, draft: Draft) -> bool:
        """Return whether this one is worth following: whether it can go where the earlier ones could not."""
        if at not in self.firsts:
            self.firsts[at] = draft
            return True
        if at not in self._futures:
            self._futures[at] = {_future(self.firsts[at])}
        is_new = (future := _future(draft)) not in self._futures[at]
        self._futures[at].add(future)
        self.effort += len(future) + len(draft[1])
        return is_new


def _future(draft: Draft) -> tuple[object, ...]:
    return draft[1][:1], *slots(draft[0])
