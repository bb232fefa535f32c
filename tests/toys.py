"""Grammars small enough to enumerate, exact answers about them, and plug-ins as a user would write them."""

import itertools
import os
import random
import socket
import subprocess
import sys
from functools import cache

import pytest
import torch
from PIL import Image, ImageDraw

import seqgan_trees as st

needs_tex = pytest.mark.needs("pdflatex", "gs")
LOOPBACK = {"GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1], "OMP_NUM_THREADS": "1"}

BOXES = st.ArityGrammar(
    [
        st.Symbol("dot", 0),
        st.Symbol("ring", 0),
        st.Symbol("frame", 1, "[#1]"),
        st.Symbol("beside", 2, "(#1 | #2)"),
        st.Symbol("row", 3),
    ]
)


def typed(name, template, sort, *operands):
    return st.Symbol(name, len(operands), template, sort=sort, operand_sorts=operands)


ALGEBRA = st.TypedGrammar(
    [
        typed("x", "x", "atom"),
        typed("y", "y", "atom"),
        typed("group", "(#1)", "atom", "sum"),
        typed("times", "#1 #2", "product", "atom", "product"),
        typed("plus", "#1 + #2", "sum", "sum", "product"),
        typed("equal", "#1 = #2", "equation", "sum", "sum"),
    ],
    root="equation",
    includes={"sum": ["product"], "product": ["atom"]},
)


class StripRenderer(st.Renderer):
    """One bar for each symbol, at a height that tells which."""

    shape = (1, 12, 30)

    def __init__(self, grammar):
        self.grammar, self.drawn = grammar, 0

    def render(self, sequences):
        self.drawn += len(sequences)
        ids = torch.nn.functional.pad(self.grammar.trim(sequences), (0, 10), value=st.PAD)[:, :10]
        bars = ids[:, None, None, :] == torch.arange(6)[:, None]
        return (bars * 255).to(torch.uint8).repeat_interleave(2, 2).repeat_interleave(3, 3)


def all_trees(symbols, most):
    """Every complete tree of at most `most` nodes, built without the library's masks or codecs."""

    @cache
    def forests(trees, nodes):
        if trees == 0:
            return [()] if nodes == 0 else []
        return [
            (st.Tree(symbol, children), *rest)
            for size in range(1, nodes + 1)
            for symbol in symbols
            for children in forests(symbol.arity, size - 1)
            for rest in forests(trees - 1, nodes - size)
        ]

    return [tree for size in range(1, most + 1) for (tree,) in forests(1, size)]


def written_by_masks(grammar, limit):
    words, state, finished = torch.empty(1, 0, dtype=torch.int64), grammar.start(1), []
    for position in range(limit):
        allowed = grammar.allowed(state, torch.full((len(words),), limit - position))
        assert allowed.any(1).all(), "a mask has led into a dead end"
        rows, symbols = allowed.nonzero().T
        words, state = torch.cat([words[rows], symbols[:, None]], 1), grammar.advance(state[rows], symbols)
        done = grammar.finished(state)
        finished += grammar.unpack(words[done])
        words, state = words[~done], state[~done]
    assert len(words) == 0
    return finished


def all_words(sampler):
    """Every word that the sampler may write, as (words, max_length)."""
    if sampler.constrained:
        return sampler.grammar.pack(all_trees(list(sampler.grammar.alphabet), sampler.max_length))
    return torch.tensor(
        list(itertools.product(range(len(sampler.grammar.alphabet)), repeat=sampler.max_length))
    )


def word_probabilities(sampler, policy, words):
    distributions = sampler.log_probabilities(policy, st.Episodes(words, sampler))
    return distributions.gather(2, words.clamp(min=0)[..., None]).sum((1, 2)).exp()


def opinionated_policy(grammar, **settings):
    """Random weights large enough that each choice depends on the earlier ones."""
    policy = st.GRUPolicy(len(grammar.alphabet), hidden=4, **settings)
    for parameter in policy.parameters():
        torch.nn.init.normal_(parameter, std=0.7)
    return policy


def opinionated_lstm(grammar):
    policy = st.LSTMPolicy(grammar.arities, hidden=8).eval()
    for parameter in policy.parameters():
        torch.nn.init.normal_(parameter, std=0.25)
    return policy


def opinionated_transformer(grammar):
    policy = st.TransformerPolicy(grammar.arities, hidden=8, layers=2, heads=2).eval()
    for parameter in policy.parameters():
        torch.nn.init.normal_(parameter, std=0.5 if parameter.requires_grad else 0.05)
    return policy


def fingerprint_reward(grammar):
    """A reward between 0 and 1 that differs from tree to tree."""

    def score(sequences):
        digits = (grammar.trim(sequences) + 1) * 7 ** torch.arange(sequences.shape[1])
        return (digits.sum(1) * 37 % 101) / 100

    return score


def random_trees(grammar, count, most, seed):
    """Trees of up to `most` nodes, with each arity equally likely where it fits."""
    chance, by_arity, trees = random.Random(seed), {}, []
    for symbol_id, symbol in enumerate(grammar.alphabet):
        by_arity.setdefault(symbol.arity, []).append(symbol_id)
    for _ in range(count):
        word, missing, size = [], 1, chance.randint(1, most)
        while missing:
            fitting = [arity for arity in by_arity if len(word) + missing + arity <= size]
            arity = chance.choice([arity for arity in fitting if arity or missing > 1] or fitting)
            word.append(chance.choice(by_arity[arity]))
            missing += arity - 1
        trees.append(grammar.decode(word))
    return trees


def differ(ours, theirs):
    """Which pictures differ by more than the one level of 255 that rounding costs where glyphs overlap."""
    return (ours.int() - theirs.int()).abs().flatten(1).amax(1) > 1


def read(grammar, names):
    """The tree of a word given as space-separated names."""
    return grammar.decode([grammar.alphabet.id_of(name) for name in names.split()])


def draw_boxes(tree):
    """White on black, with the operands side by side in their parent's box."""
    image = Image.new("L", (36, 24))
    pen = ImageDraw.Draw(image)

    def draw(node, left, top, right, bottom):
        box = left, top, max(left, right), max(top, bottom)
        if not node.children:
            pen.ellipse(box, 255 * (node.symbol.name == "dot"), 255)
        elif node.symbol.name == "frame":
            pen.rectangle(box, outline=255)
            draw(node.children[0], left + 2, top + 2, right - 2, bottom - 2)
        else:
            width = (right - left) // len(node.children)
            for place, child in enumerate(node.children):
                draw(child, left + place * width, top, left + (place + 1) * width - 1, bottom)

    draw(tree, 1, 1, 34, 22)
    return image


def poppler_pages(texts, folder, dpi, display=False):
    """Set formulas on pages of their own, off the grid and numbered, and rasterise them with pdftoppm."""
    chance, style = random.Random(0), r"\displaystyle" * display
    pages = [
        rf"\shipout\vbox{{\vskip{chance.uniform(5, 25):.2f}pt"
        rf"\hbox to 420pt{{\hskip{chance.uniform(9, 30):.2f}pt"
        rf"${style} {text}$\hss({number})\quad}}}}"
        for number, text in enumerate(texts, 1)
    ]
    (folder / "pages.tex").write_text(
        r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}\pdfhorigin=0pt\pdfvorigin=0pt"
        + "\n".join([r"\pdfpagewidth=420pt\pdfpageheight=80pt", *pages, r"\end{document}"])
    )
    for command in (
        "pdflatex -interaction=batchmode pages.tex",
        f"pdftoppm -gray -png -r {dpi} pages.pdf page",
    ):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    (folder / "pages.tex").unlink()


def torchrun(*arguments):
    """Run a job of two ranks on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    options = "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"
    command = [sys.executable, "-m", "torch.distributed.run", *options, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | LOOPBACK, capture_output=True, text=True, timeout=300)


class BarReader(st.Reader):
    """Reads `StripRenderer`'s pictures. Its one weight stands for what a network would learn."""

    def __init__(self, sureness=1.0):
        super().__init__()
        self.register_buffer("sureness", torch.tensor(sureness))

    def read(self, pictures, task):
        bars = pictures[:, 0, ::2, ::3]
        words = bars.argmax(1).where(bars.any(1).bool(), st.PAD)
        is_tree = task.grammar.admits(words.clamp(max=len(task.grammar.alphabet) - 1), 10)
        return [
            st.Reading(task.grammar.decode(word), float(self.sureness)) if whole else st.Reading(None, 0.0)
            for word, whole in zip(words, is_tree, strict=True)
        ]
