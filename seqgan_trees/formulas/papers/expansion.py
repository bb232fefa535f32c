"""A paper as one text. It is read token by token, since a macro may open what another closes."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Mapping
from functools import partial

from seqgan_trees.formulas.papers.conditionals import CONDITIONALS, FALSE, is_unknown_conditional
from seqgan_trees.formulas.papers.definitions import DEFINITIONS
from seqgan_trees.formulas.papers.engine import Engine, Literal, Macro, Meaning, Primitive, RunawayError
from seqgan_trees.formulas.papers.inputs import INPUTS, Inputs, Read
from seqgan_trees.formulas.papers.source import Placed, Source, UnfinishedError

DISPLAYS = [
    name + star
    for name in "equation displaymath math align alignat xalignat xxalignat flalign gather multline eqnarray "
    "IEEEeqnarray dmath".split()
    for star in ("", "*")
]
TABLE = re.compile(r"(?:split|aligned(?:at)?|gathered|array|[a-z]?cases|[a-zA-Z]?(?:small)?matrix)\*?")
VERBATIM = re.compile(r"(?i:\w*verbatim\w*)|comment|lstlisting|minted|alltt|filecontents|tcblisting|CCSXML")
OPENERS = {"{": "{", r"\[": "$$", r"\(": "$"}  # each with the kind of its group
CLOSERS = {"}": "{", r"\]": "$$", r"\)": "$"}
MATHS = "$", "$$", *(rf"\begin{{{name}}}" for name in DISPLAYS)
# A lone macro is a whole argument of these, so it needs braces before it is expanded.
ARGUMENTS = {
    1: "hat bar tilde vec dot ddot check breve acute grave widehat widetilde overline underline boldsymbol "
    "bm mathrm mathbf mathit mathsf mathtt mathcal mathbb mathfrak mathscr text",
    2: "frac tfrac dfrac binom tbinom dbinom stackrel overset underset",
}


class Expansion(Inputs):
    """Reads one paper, and writes down what is left when its commands have been carried out."""

    def __init__(self, read: Read, meanings: Mapping[str, Meaning]) -> None:
        super().__init__(read, meanings)
        self.is_document = False
        self.unfinished: list[str] = []
        """The places of the commands that the file ends within."""
        self._stops_at_document = False
        self._written: list[str] = []
        self._length = 0
        self._offsets: list[int] = []  # in the text, at which each of the places starts
        self._places: list[str] = []

    def of_file(self, name: str) -> str:
        """As in TeX, inputs are relative to the main file's folder."""
        self.open_file(name, [posixpath.dirname(name)])
        return self._text()

    def of_text(self, text: str) -> str:
        self.source = Source(text)
        return self._text()

    def place(self, offset: int) -> str:
        """Return the file and the line that a character of the text comes from."""
        return self._places[bisect_right(self._offsets, offset) - 1]

    def _text(self) -> str:
        while (has_more := self._step()) or self.outer:
            if not has_more:
                self.source, self.folders = self.outer.pop()
        return "".join(self._written)

    def _step(self) -> bool:
        """Carry out the file's next token and all that it leads to. If that fails, it stays as it is."""
        source = self.source
        self.start_use()
        if not (token := source.next(prose=True)):
            return False
        self._note(place := source.place())
        after, waiting, count, length = (
            source.position,
            source.waiting[::-1],
            len(self._written),
            self._length,
        )
        noted = len(self._places)
        try:
            self._obey(token)
            while self.source is source and source.waiting:
                self._obey(source.next())
        except (UnfinishedError, RunawayError, RecursionError) as error:
            self.start_use()
            self.count_in_all(source.position - after)
            source.go_to(after)
            source.put_back(waiting)
            del self._written[count:], self._offsets[noted:], self._places[noted:]
            self.unfinished += [place] * isinstance(error, UnfinishedError)
            self._length, meaning = length, self.meaning(token)
            if not meaning or (isinstance(meaning, Macro) and not isinstance(error, UnfinishedError)):
                self.meanings[token] = Macro((Literal(token),))  # so that no time is lost on it again
            self._write(token)
        return True

    def _note(self, place: str) -> None:
        if [place] != self._places[-1:]:
            self._offsets.append(self._length)
            self._places.append(place)

    def _obey(self, token: str) -> None:
        if isinstance(token, Placed):
            self._note(token.place)
        if isinstance(meaning := self.meaning(token), Macro):
            self.call(meaning)
        elif meaning:
            meaning.run(self)
        elif not isinstance(token, Literal) and is_unknown_conditional(token, self.source):
            FALSE.run(self)
        else:
            self._write(token)

    def _write(self, token: str) -> None:
        if token in OPENERS:
            self.enter(OPENERS[token])
        elif token in CLOSERS:
            self.leave(CLOSERS[token])
        elif (token[0].isalnum() or token[0] in "+-=<>") and self._written:
            last = self._written[-1]
            token = " " * (last[0] == "\\" and last[-1].isalpha()) + token
        self._written.append(token)
        self._length += len(token)

    def _dollar(self) -> None:
        dollars = "$" + (self.source.next() if self.group != "$" and self.source.following() == "$" else "")
        (self.leave if self.group == dollars else self.enter)(dollars)
        self._write(dollars)

    def _with_arguments(self, command: str, count: int) -> None:
        source, tokens = self.source, []
        for remaining in reversed(range(count)):
            if isinstance(meaning := self.meaning(source.peek()), Macro) and not meaning.parameters:
                tokens += ["{", source.take(), "}"]
            elif remaining:
                tokens += ["{", *source.argument(), "}"]
        self.count(len(tokens))
        source.put_back(tokens)
        self._write(command)

    def _begin(self, name: str = "") -> None:
        if (name := name or self.word()) == "document":
            self._begin_document()
            return
        self.enter(rf"\begin{{{name}}}")
        if self._is_defined(name):
            self.source.put_back([f"\\{name}"])
        elif VERBATIM.fullmatch(name.rstrip("*")):
            self._verbatim()
        else:
            self._write(self.group)

    def _end(self, name: str = "") -> None:
        if (name := name or self.word()) == "document":
            self._end_document()
        elif self._is_defined(name):
            self.source.put_back([rf"\end{name}", r"\@leave", "{", name, "}"])
        else:
            self._leave(name)
            self._write(rf"\end{{{name}}}")

    def _leave(self, name: str = "") -> None:
        self.leave(rf"\begin{{{name or self.word()}}}")

    def _is_defined(self, environment: str) -> bool:
        """Displays and tables keep their meaning, however a style file rebuilds them."""
        is_known = environment in DISPLAYS or TABLE.fullmatch(environment)
        return not is_known and {f"\\{environment}", rf"\end{environment}"} <= self.meanings.keys()

    def _verbatim(self) -> None:
        """Drop the rest of the environment."""
        if (group := self.group).startswith(r"\begin"):
            self.source.go_past(group.replace("begin", "end", 1))
            self.leave(group)

    def _comment(self) -> None:
        """It opens the environment of its name, unless it is some class's command for notes."""
        if self.source.peek() != "{":
            self._verbatim()

    def _short_verbatim(self) -> None:
        character = "".join(self.source.argument())[-1:]
        rest = re.compile(rf"[^\n]{{0,1000}}?{re.escape(character)}")

        def run(engine: Expansion) -> None:
            source = engine.source
            if source.waiting or any(map(engine.is_within, MATHS)) or not source.pass_over(rest):
                engine._write(character)

        if character:
            self.define(character, Primitive(run))

    def _documentclass(self) -> None:
        """A part that is a document of its own has the preamble of its main file."""
        options, name = "".join(self.source.optional() or ""), self.word()
        if self.is_document:
            self.enter("part")
            if name == "subfiles":
                self.source.until([r"\begin", "{", *"document", "}"])
        elif name == "subfiles" and not self._stops_at_document:
            main = Expansion(self.read, self.meanings)
            main._stops_at_document = True
            main.of_file(
                posixpath.normpath(posixpath.join(self.folders[0], options.removesuffix(".tex") + ".tex"))
            )
            self.meanings, self.folders = main.meanings, [*self.folders, *main.folders]

    def _begin_document(self) -> None:
        if self._stops_at_document:
            self._stop()
        elif not self.is_document:
            self.is_document = True
            self._written[:] = [" " * len(token) for token in self._written]

    def _end_document(self) -> None:
        if self.is_within("part"):
            self.leave("part")
            self.source.go_to(len(self.source.text))
        else:
            self._stop()

    def _stop(self) -> None:
        self.outer.clear()
        self.source.go_to(len(self.source.text))


PRIMITIVES: dict[str, Meaning] = {
    **CONDITIONALS,
    **DEFINITIONS,
    **INPUTS,
    "$": Primitive(Expansion._dollar),
    r"\bgroup": Macro(("{",)),
    r"\egroup": Macro(("}",)),
    r"\begingroup": Primitive(partial(Engine.enter, kind="group")),
    r"\endgroup": Primitive(partial(Engine.leave, kind="group")),
    r"\begin": Primitive(Expansion._begin),
    r"\end": Primitive(Expansion._end),
    r"\@leave": Primitive(Expansion._leave),
    r"\documentclass": Primitive(Expansion._documentclass),
    r"\verbatim": Primitive(Expansion._verbatim),
    r"\comment": Primitive(Expansion._comment),
    r"\MakeShortVerb": Primitive(Expansion._short_verbatim),
    **{f"\\{name}": Primitive(partial(Expansion._begin, name=name)) for name in DISPLAYS},
    **{rf"\end{name}": Primitive(partial(Expansion._end, name=name)) for name in DISPLAYS},
    **{
        f"\\{name}": Primitive(partial(Expansion._with_arguments, command=f"\\{name}", count=count))
        for count, names in ARGUMENTS.items()
        for name in names.split()
    },
}
