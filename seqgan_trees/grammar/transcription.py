"""Trees in the order in which their text reads: `a + b c = d`, where the word is `= + a * b c d`.

A transcript has one token for each stretch of text in a template, so whoever writes one from left to right
needs no foresight. A symbol's id stands for its first stretch, and further ids for those that end an operand.
An infix symbol attaches as deep in the tree as sorts and precedence let it, and one with no text is implied.
Where that would give another tree, the transcript says so, and thus every tree has one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from seqgan_trees.grammar.notation import Notation
from seqgan_trees.grammar.symbol import Candidates, Symbol

Word = tuple[int, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Slot:
    """One operand of one symbol."""

    takes: frozenset[int]
    starts: frozenset[int]
    """The symbols that it takes, or that infix ones can go on to wrap into one that it takes."""
    closer: int | None
    """The token that ends it, unless it is its template's first or last piece."""


class Frame(NamedTuple):
    """A symbol that waits for an operand, on top of those that wait for it."""

    symbol: int
    operands: tuple[Word, ...]
    slot: Slot
    outer: Frame | None


class Draft(NamedTuple):
    """A tree under way, with the operand just read, if any. Drafts are immutable, so a search can fork."""

    frame: Frame
    operand: Word | None


class Node(NamedTuple):
    symbol: int
    operands: list[Node]
    """In the order in which they read."""


class Step(NamedTuple):
    token: int
    depth: int | None = None
    """For an infix symbol, the number of frames around it."""


class Transcription:
    """Writes transcripts of words, and reads them token by token, from `empty` through `step` to `whole`.

    Tokens run from 0 to `size`, and `end` is every transcript's last. Saved readers rely on their numbering.
    """

    def __init__(
        self,
        symbols: list[Symbol],
        notation: Notation,
        candidates: Candidates,
    ) -> None:
        # The notation's brackets are one more symbol here, which words leave out.
        self._brackets = len(symbols)
        self.symbols = [*symbols, Symbol("brackets", 1, notation.brackets)]
        self.end, self._finish_operand = len(self.symbols), len(self.symbols) + 1
        layouts = [_layout(symbol) for symbol in self.symbols]
        self._orders = [order for order, _ in layouts]
        self._infix = {i for i, (order, texts) in enumerate(layouts) if order and not texts[0]}
        self.implied = [i for i in sorted(self._infix) if layouts[i][1] == ["", "", ""]]
        self.texts = [texts[index in self._infix] for index, (_, texts) in enumerate(layouts)] + ["", ""]
        """What each token reads as."""

        @cache
        def unbracketed(ids: frozenset[int], least: int) -> frozenset[int]:
            loose = {index for index in ids if symbols[index].needs_brackets(least)}
            return ids - loose | {self._brackets} if loose else ids

        takes = [
            [unbracketed(candidates(symbol, at), symbol.operand_precedence[at]) for at in order]
            for symbol, order in zip(symbols, self._orders, strict=False)
        ] + [[frozenset(range(len(symbols)))]]

        @cache
        def starts(ids: frozenset[int]) -> frozenset[int]:
            wider = ids.union(*{takes[index][0] for index in ids & self._infix})
            return ids if wider == ids else starts(wider)

        # Brackets that open alike share their first token, and the last one tells them apart.
        firsts: dict[object, int] = {}
        self._openers = list(range(len(self.symbols)))
        for index, (symbol, (_, texts)) in enumerate(zip(symbols, layouts, strict=False)):
            if symbol.arity == 1 and all(texts):
                looks = texts[0], symbol.sort, symbol.precedence, takes[index][0]
                self._openers[index] = firsts.setdefault(looks, index)
                if self._openers[index] != index:
                    self.texts[index] = ""

        self._slots: list[list[Slot]] = []
        self._closed: dict[int, int] = {}  # the symbol of each closer
        for index, (order, texts) in enumerate(layouts):
            self._slots.append([])
            for at, ids in enumerate(takes[index]):
                at_edge = (at == 0 and index in self._infix) or (at == len(order) - 1 and not texts[-1])
                self._slots[-1].append(Slot(ids, starts(ids), None if at_edge else len(self.texts)))
                if not at_edge:
                    self._closed[len(self.texts)] = index
                    self.texts.append(texts[at + 1])
        self.size = len(self.texts)
        whole = candidates(None, 0)
        self.empty = Draft(Frame(self._brackets, (), Slot(whole, starts(whole), self.end), None), None)

    def transcribe(self, word: Sequence[int]) -> list[int]:
        """Return the transcript of a whole tree's word."""
        tokens, draft = [], self.empty
        steps = list(self._in_reading_order(word))
        for at, (token, depth) in enumerate(steps):
            if depth is not None:
                if self._implies(draft, steps[at + 1].token) == (token, depth):
                    continue
                while (found := self._attachment(draft, token)) and _depth(found.frame) > depth:
                    tokens.append(self._finish_operand)
                    draft = self._finished(draft) or draft
            tokens.append(token)
            draft = self.step(draft, token) or draft
        return tokens

    def mended(self, draft: Draft) -> list[int] | None:
        """Return the draft's word with all that is open closed, unless it lacks an operand."""
        while (last := self._outermost(draft)) and (closed := self._filled(last)):
            draft = closed
        return self.whole(draft)

    def step(self, draft: Draft, token: int) -> Draft | None:
        """Return the draft after one more token, or `None` if that has no place here."""
        if token == self._finish_operand:
            return self._finished(draft)
        if token >= self.end:
            last, symbol = self._outermost(draft), self._closed.get(token)
            if not last or symbol is None or self._openers[symbol] != last.frame.symbol:
                return None
            if self._slots[symbol][len(last.frame.operands)].closer != token:
                return None
            return self._filled(last._replace(frame=last.frame._replace(symbol=symbol)))
        token = self._openers[token]
        if token in self._infix:
            found = self._attachment(draft, token)
            return found and self._opened(token, found)
        if draft.operand:
            juxtaposed = self._juxtaposition(draft, token)
            if not juxtaposed:
                return None
            draft = self._opened(*juxtaposed)
        return self._opened(token, draft) if token in draft.frame.slot.starts else None

    def whole(self, draft: Draft) -> list[int] | None:
        """Return the draft's word, if it can end here."""
        last = self._outermost(draft)
        if not last or not last.operand or last.frame.outer or last.operand[0] not in last.frame.slot.takes:
            return None
        return [symbol for symbol in last.operand if symbol != self._brackets]

    def _opened(self, symbol: int, draft: Draft) -> Draft:
        return self._continued(symbol, (draft.operand,) if draft.operand else (), draft.frame)

    def _continued(self, symbol: int, operands: tuple[Word, ...], outer: Frame) -> Draft:
        slots = self._slots[symbol]
        if len(operands) < len(slots):
            return Draft(Frame(symbol, operands, slots[len(operands)], outer), None)
        by_index = sorted(zip(self._orders[symbol], operands, strict=True))
        return Draft(outer, sum((operand for _, operand in by_index), (symbol,)))

    def _filled(self, draft: Draft) -> Draft | None:
        (symbol, operands, slot, outer), operand = draft
        if not outer or not operand or operand[0] not in slot.takes:
            return None
        return self._continued(symbol, (*operands, operand), outer)

    def _finished(self, draft: Draft) -> Draft | None:
        """End an operand that has no token to end it."""
        return self._filled(draft) if draft.frame.slot.closer is None else None

    def _outwards(self, draft: Draft | None) -> Iterator[Draft]:
        """Yield each way to see the text so far as ending in an operand, the smallest operand first."""
        while draft and draft.operand:
            yield draft
            draft = self._finished(draft)

    def _outermost(self, draft: Draft) -> Draft | None:
        return next((wider for wider in self._outwards(draft) if wider.frame.slot.closer is not None), None)

    def _wraps(self, infix: int, draft: Draft) -> bool:
        fits = draft.operand is not None and draft.operand[0] in self._slots[infix][0].takes
        return fits and infix in draft.frame.slot.starts

    def _attachment(self, draft: Draft, infix: int) -> Draft | None:
        return next((wider for wider in self._outwards(draft) if self._wraps(infix, wider)), None)

    def _juxtaposition(self, draft: Draft, token: int) -> tuple[int, Draft] | None:
        for wider in self._outwards(draft):
            for symbol in self.implied:
                if token in self._slots[symbol][1].starts and self._wraps(symbol, wider):
                    return symbol, wider
        return None

    def _implies(self, draft: Draft, token: int) -> tuple[int, int] | None:
        found = None if token in self._infix else self._juxtaposition(draft, token)
        return found and (found[0], _depth(found[1].frame))

    def _in_reading_order(self, word: Sequence[int]) -> Iterator[Step]:
        """Yield all tokens, the implied ones too."""
        built: list[Node] = []
        for symbol in reversed(word):
            operands = [built.pop() for _ in self._orders[symbol]]
            built.append(Node(symbol, [operands[at] for at in self._orders[symbol]]))
        waiting: list[Step | tuple[Node, int]] = [Step(self.end), (built[0], 0)]
        while waiting:
            if isinstance(entry := waiting.pop(), Step):
                yield entry
                continue
            (symbol, operands), depth = entry
            is_infix = symbol in self._infix
            parts: list[Step | tuple[Node, int]] = [] if is_infix else [Step(self._openers[symbol])]
            for at, (slot, operand) in enumerate(zip(self._slots[symbol], operands, strict=True)):
                shown = operand if operand.symbol in slot.takes else Node(self._brackets, [operand])
                if is_infix and at == 0:
                    parts += [(shown, depth), Step(symbol, depth)]
                else:
                    parts += (
                        [(shown, depth + 1)]
                        if slot.closer is None
                        else [(shown, depth + 1), Step(slot.closer)]
                    )
            waiting += reversed(parts)


def _depth(frame: Frame) -> int:
    depth = 0
    while frame.outer:
        frame, depth = frame.outer, depth + 1
    return depth


def _layout(symbol: Symbol) -> tuple[list[int], list[str]]:
    """Return the operands in the order in which they first show, and the texts before, between and after."""
    order: list[int] = []
    texts = [""]
    for piece in [*symbol.pieces, *range(symbol.arity)]:
        if isinstance(piece, str):
            texts[-1] += piece if piece.strip() else ""
        elif piece not in order:
            order.append(piece)
            texts.append("")
    return order, texts
