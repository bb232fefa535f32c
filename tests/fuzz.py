"""Seeded fuzzing, as a program, so that its caller can turn on bounds checks and cap its memory."""

import random
import resource
import sys
from contextlib import suppress

import numpy as np
import torch
from PIL import Image

import seqgan_trees as st
from seqgan_trees import formulas
from seqgan_trees.formulas.papers import Preamble, of_paper

from toys import BOXES, random_trees

LATEX = r"""
x 1 + = , . ( ) [ ] | { } { } ^ _ ' ? ~ & % # #1 #2 $ $$ \\ \, \ \[ \] é ^^ \frac \sqrt \sqrt[ \left
\right \big \over \hat \widehat \mathbf \rm \text{ \text{a} \operatorname \operatorname* \limits \sum
\dots \not \label{ \kern 3pt \mkern 9mu \phantom \boldsymbol \overset \mathchar \begin{align} \end{align}
\begin{split} \end{split} \def \let \newcommand \a \b \input
\iffalse \ifx \ifnum \else \fi \csname \endcsname \verb
""".split()
EBNF = r"""start a b A : | ( ) [ ] ? * + ~ 2 .. -> "x" "#1" "\\" "" /y/ /[^a]/ { } , %ignore""".split()
EBNF += ["\n", "\n", "\nb:", "\nA:"]


def texts(chance, pieces, count):
    return [" ".join(chance.choices(pieces, k=chance.randint(0, 9))) for _ in range(count)]


def parsers(chance, count):
    arxiv = formulas.arxiv_grammar()
    for text in texts(chance, LATEX, count):
        with suppress(st.SeqGANError):
            tree = arxiv.parse(text, holes="?" in text)
            assert "?" in text or arxiv.admits(arxiv.pack([tree]), 999), text
        of_paper("main", {"main": text * 2}.get, Preamble())
    for text in texts(chance, ["dot", "ring", "row", *"[]()|,?"], count):
        with suppress(st.SeqGANError):
            assert BOXES.parse(BOXES.to_text(tree := BOXES.parse(text))) == tree, text
    for text in texts(chance, EBNF, count // 2):
        with suppress(st.SeqGANError):
            grammar = st.TypedGrammar.from_lark(f"start: {text}\n")
            grammar.parse(grammar.to_text(grammar.decode(grammar.smallest_word())))


def typesetter(chance, count):
    canvases = (
        formulas.Canvas(),
        formulas.Canvas(1, 1, display=True),
        formulas.Canvas(9, 30, framing="soft", source_dpi=101),
    )
    for grammar in (formulas.thesis_grammar(), formulas.arxiv_grammar()):
        size = len(grammar.alphabet)
        batches = [torch.zeros(shape, dtype=torch.int64) for shape in ((0, 0), (0, 5), (3, 0))]
        batches += [torch.tensor([[0, stray]]) for stray in (size, -2, 2**62)]
        batches += list(torch.randint(-1, size, (count // 20, 1, 40)))
        batches += [
            torch.full((1, length), symbol)
            for symbol in range(size)
            for length in (40, 3000)
            if grammar.arities[symbol]
        ]
        for canvas in canvases:
            renderer = formulas.TypesetRenderer(grammar, canvas)
            for words in batches:
                with suppress(st.GrammarError, st.RenderError):
                    assert renderer.render(words).shape == (len(words), *canvas.shape)
    for template in texts(chance, LATEX, count):
        with suppress(st.SeqGANError):
            grammar = st.ArityGrammar([st.Symbol("x", 0), st.Symbol("mine", 2, template)])
            formulas.TypesetRenderer(grammar).render(grammar.pack(random_trees(grammar, 5, 30, 0)))


def framing(chance, count):
    grammar = formulas.thesis_grammar()
    for _ in range(count // 30):
        shape = chance.choice([1, 2, 9, 120]), chance.choice([1, 3, 40, 600])
        picture = Image.fromarray(np.uint8(255) * (torch.rand(shape) < chance.random() ** 6).numpy())
        with suppress(st.DataError):
            renderer = formulas.TypesetRenderer(grammar, data_dpi=chance.choice([None, 40, 300]))
            assert renderer.framing([picture])(picture).ink.shape == renderer.shape


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (2**32, 2**32))
    torch.manual_seed(seed := int(sys.argv[1]))
    for target in (parsers, typesetter, framing):
        target(random.Random(seed), int(sys.argv[2]))
