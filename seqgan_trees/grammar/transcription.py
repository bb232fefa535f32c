"""Trees in the order in which their text reads: `a + b c = d`, where the word is `= + a * b c d`.

A transcript has one token for each stretch of text in a template, so whoever writes one from left to right
needs no foresight. A symbol's id stands for its first stretch, and further ids for those that end an operand.
An infix symbol attaches as deep in the tree as sorts and precedence let it, and one with no text is implied.
Where that would give another tree, the transcript says so, and thus every tree has one.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, cast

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
    closes: dict[int, int] = field(default_factory=dict)
    """That token and those of the symbols that open alike, each with its symbol."""


@dataclass(eq=False, slots=True)
class Frame:
    """A symbol that waits for an operand, on top of those that wait for it."""

    symbol: int
    operands: tuple[Word, ...]
    slot: Slot
    outer: Frame
    """The outermost frame, which waits for the whole tree, is its own."""
    bound: Slot
    """The nearest slot from here outwards that a token ends."""


Draft = tuple[Frame, Word]
"""A tree under way, with the operand just read, which may be empty. None is changed, so a search can fork."""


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
        self._places = [[order.index(at) for at in sorted(order)] for order in self._orders]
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

        owners = [*((symbol.name, symbol.arity) for symbol in symbols), "brackets"]
        self.names: list[Hashable] = [*owners, "end", "finish operand"]
        """What a trained reader knows each token by, in a grammar that has grown."""

        # Brackets that open alike share their first token, and the last one tells them apart.
        firsts: dict[tuple[object, ...], int] = {}
        self._openers = list(range(len(self.symbols)))
        for index, (symbol, (_, texts)) in enumerate(zip(symbols, layouts, strict=False)):
            if symbol.arity == 1 and all(texts):
                looks = texts[0], symbol.sort, symbol.precedence, takes[index][0]
                self._openers[index] = firsts.setdefault(looks, index)
                if self._openers[index] != index:
                    self.texts[index] = ""
                else:
                    self.names[index] = texts[0], "opens", sum(other[0] == texts[0] for other in firsts)

        self._slots: list[list[Slot]] = []
        for index, (order, texts) in enumerate(layouts):
            self._slots.append([])
            for at, ids in enumerate(takes[index]):
                at_edge = (at == 0 and index in self._infix) or (at == len(order) - 1 and not texts[-1])
                self._slots[-1].append(Slot(ids, starts(ids), None if at_edge else len(self.texts)))
                if not at_edge:
                    self._slots[self._openers[index]][at].closes[len(self.texts)] = index
                    self.texts.append(texts[at + 1])
                    self.names.append((owners[index], "closes", at))
        self.size = len(self.texts)
        self._joiners = [
            [symbol for symbol in self.implied if token in self._slots[symbol][1].starts]
            for token in range(self.size)
        ]
        whole = Slot(candidates(None, 0), starts(candidates(None, 0)), self.end)
        root = Frame(self._brackets, (), whole, cast(Frame, None), whole)
        root.outer = root
        self.empty: Draft = root, ()

    def transcribe(self, word: Sequence[int]) -> list[int]:
        """Return the transcript of a whole tree's word."""
        tokens, draft = [], self.empty
        steps = list(self._in_reading_order(word))
        for at, (token, depth) in enumerate(steps):
            if depth is not None:
                if self._implies(draft, steps[at + 1].token) == (token, depth):
                    continue
                while (found := self._attachment(draft, [token])) and len(slots(found[1])) > depth:
                    tokens.append(self._finish_operand)
                    draft = self.step(draft, self._finish_operand) or draft
            tokens.append(token)
            draft = self.step(draft, token) or draft
        return tokens

    def may_follow(self, token: int, bound: Slot, after_operand: bool) -> bool:
        """Rule out most tokens by a draft's `bound` and whether it has an operand. `step` decides."""
        if token >= self.end:
            return after_operand and token in bound.closes
        return after_operand or token not in self._infix

    def step(self, draft: Draft, token: int) -> Draft | None:
        """Return the draft after one more token, or `None` if that has no place here."""
        frame, operand = draft
        if token == self._finish_operand:
            fits = operand and frame.slot.closer is None and operand[0] in frame.slot.takes
            return self._continued(frame.symbol, (*frame.operands, operand), frame.outer) if fits else None
        if token >= self.end:
            if token not in frame.bound.closes or not (last := self._outermost(draft)):
                return None
            frame, operand = last
            return self._continued(frame.slot.closes[token], (*frame.operands, operand), frame.outer)
        token = self._openers[token]
        if operand:
            is_infix = token in self._infix
            if not (found := self._attachment(draft, [token] if is_infix else self._joiners[token])):
                return None
            infix, outer = found
            draft = self._continued(infix, (self._gathered(draft, outer),), outer)
            return draft if is_infix else self._continued(token, (), draft[0])
        if token in self._infix or token not in frame.slot.starts:
            return None
        return self._continued(token, (), frame)

    def whole(self, draft: Draft) -> list[int] | None:
        """Return the draft's word, if it can end here."""
        if draft[0].bound.closer != self.end or not (last := self._outermost(draft)):
            return None
        return [symbol for symbol in last[1] if symbol != self._brackets]

    def mended(self, draft: Draft) -> list[int] | None:
        """Return the draft's word with all that is open closed, unless it lacks an operand."""
        while draft[0].bound.closer != self.end and (last := self._outermost(draft)):
            frame, operand = last
            draft = self._continued(frame.symbol, (*frame.operands, operand), frame.outer)
        return self.whole(draft)

    def _continued(self, symbol: int, operands: tuple[Word, ...], outer: Frame) -> Draft:
        if len(operands) == len(own := self._slots[symbol]):
            return outer, self._word(symbol, operands)
        slot = own[len(operands)]
        return Frame(symbol, operands, slot, outer, outer.bound if slot.closer is None else slot), ()

    def _word(self, symbol: int, operands: tuple[Word, ...]) -> Word:
        word: Word = (symbol,)
        for at in self._places[symbol]:
            word += operands[at]
        return word

    def _gathered(self, draft: Draft, outer: Frame) -> Word:
        """Return the operand of `outer`, once the frames on top of it have ended."""
        frame, operand = draft
        while frame is not outer:
            frame, operand = frame.outer, self._word(frame.symbol, (*frame.operands, operand))
        return operand

    def _outermost(self, draft: Draft) -> Draft | None:
        """End all operands that need no token for it, if they and the one around them fit their slots."""
        frame, operand = draft
        while operand and operand[0] in frame.slot.takes:
            if frame.slot.closer is not None:
                return frame, operand
            frame, operand = frame.outer, self._word(frame.symbol, (*frame.operands, operand))
        return None

    def _attachment(self, draft: Draft, infixes: list[int]) -> tuple[int, Frame] | None:
        """Return the one of these that wraps the least of the text so far, and the frame around it."""
        frame, head = draft[0], draft[1][0]
        while True:
            slot = frame.slot
            for infix in infixes:
                if infix in slot.starts and head in self._slots[infix][0].takes:
                    return infix, frame
            if slot.closer is not None or head not in slot.takes:
                return None
            frame, head = frame.outer, frame.symbol

    def _implies(self, draft: Draft, token: int) -> tuple[int, int] | None:
        found = None if token in self._infix else self._attachment(draft, self._joiners[token])
        return found and (found[0], len(slots(found[1])))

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


def slots(frame: Frame) -> list[Slot]:
    """Return the slots that are open, the innermost first, and without that of the whole tree."""
    found = []
    while frame.outer is not frame:
        found.append(frame.slot)
        frame = frame.outer
    return found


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
