from collections import Counter
from dataclasses import replace

import pytest
import torch

import seqgan_trees as st
from seqgan_trees import formulas
from seqgan_trees.formulas import frequencies, stand_in

from toys import all_trees, needs_tex, read


def test_the_thesis_has_148_symbols(thesis):
    assert Counter(symbol.arity for symbol in thesis.alphabet) == {0: 97, 1: 22, 2: 26, 3: 3}


@pytest.mark.parametrize(
    ("word", "latex"),
    [
        ("cdot plus a b c", r"(a + b) \cdot c"),
        ("plus cdot a b c", r"a \cdot b + c"),
        ("minus a minus b c", "a - (b - c)"),
        ("minus minus a b c", "a - b - c"),
        ("power power a b c", "(a^{b})^{c}"),
        ("power negate a 2", "(-a)^{2}"),
        ("negate power a 2", "-a^{2}"),
        ("sin cdot a b", r"\sin (a \cdot b)"),
        ("cdot sum i n a b", r"(\sum\nolimits_{i}^{n} a) \cdot b"),
        ("frac plus a b c", r"\frac{a + b}{c}"),
        ("derivative plus a b x", r"\frac{\partial (a + b)}{\partial x}"),
    ],
)
def test_brackets_stand_where_the_reading_needs_them(thesis, word, latex):
    assert thesis.to_text(read(thesis, word)) == latex


def every_operator_in_every_place(thesis):
    """All trees of two operators over the leaf x. Explicit brackets add no reading, so they are left out."""
    x = read(thesis, "x")
    operators = [symbol for symbol in thesis.alphabet if symbol.arity and symbol.name != "brackets"]
    simple = [st.Tree(symbol, [x] * symbol.arity) for symbol in operators]
    return simple + [
        st.Tree(outer, [inner if slot == place else x for slot in range(outer.arity)])
        for outer in operators
        for place in range(outer.arity)
        for inner in simple
    ]


@needs_tex
def test_every_operator_compiles_in_every_place_and_has_a_picture_of_its_own(thesis):
    words = thesis.pack(every_operator_in_every_place(thesis))
    images = formulas.PdfLatexRenderer(thesis).render(words)
    assert len({image.numpy().tobytes() for image in images}) == len(words)


def test_larger_trees_do_not_share_a_text(thesis):
    names = "x factorial prime negate sin max max_over abs sqrt plus cdot mod power equal cup apply sum"
    trees = all_trees([thesis.alphabet[thesis.alphabet.id_of(name)] for name in names.split()], 6)
    assert len({thesis.to_text(tree) for tree in trees}) == len(trees)


@pytest.mark.parametrize(
    ("source", "names"),
    [
        (r"f(x) = \alpha^2 - (a+b)", "f apply x equal alpha power 2 minus brackets a plus b"),
        (
            r"-\frac{\partial L}{\partial w} \le \| A^T \| % note",
            "negate derivative L w leq norm A transpose",
        ),
        (r"\arg\max_\theta \mathbb{E} [ \sigma(z) ]^{-1}", "argmax_over theta expectation sigmoid z inverse"),
        (r"\begin{equation}\label{eq:a} x \in \infty \end{equation}", "x in infty"),
    ],
)
def test_frequencies_are_counted_in_sources(source, names):
    total = 148 + len(names.split())
    counted = {
        name: round(share * total) - 1 for name, share in formulas.symbol_frequencies([source]).items()
    }
    assert +Counter(counted) == Counter(names.split())


def test_presets_take_frequencies_from_sources_or_else_from_the_table(thesis, typeset):
    real, preset = formulas.stand_in_images(typeset, 10), formulas.PRESETS["thesis-2"]
    guessed = preset.trainer(thesis, typeset, real).policy.output.bias
    counted = preset.trainer(
        thesis, typeset, replace(real, sources=(r"\zeta",) * 9 + ("",))
    ).policy.output.bias
    zeta, x = thesis.alphabet.id_of("zeta"), thesis.alphabet.id_of("x")
    assert (guessed[x] - guessed[zeta]).exp().item() == pytest.approx(40)
    assert (counted[zeta] - counted[x]).exp().item() == pytest.approx(10)
    assert set(" ".join(frequencies.GUESSED.values()).split()) <= {symbol.name for symbol in thesis.alphabet}


def test_the_stand_in_is_made_of_whole_trees_that_fit(thesis, typeset):
    trees, real = formulas.stand_in_trees(2000), formulas.stand_in_images(typeset, 2000)
    assert all(tree.is_complete and len(tree) <= 20 for tree in trees)
    assert not set(stand_in.RULES) & {symbol.name for symbol in thesis.alphabet}
    assert torch.equal(real[:], typeset.render(thesis.pack(trees)))
    assert (real.label, real.sources) == ("stand-in", ())
    assert not real[:][..., [0, -1]].any()
