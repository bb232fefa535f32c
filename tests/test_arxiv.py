"""The grammar of formulas as people write them, and its parser."""

import re
from contextlib import suppress

import pytest
import torch

import seqgan_trees as st
from seqgan_trees import formulas
from seqgan_trees.grammar import padded
from seqgan_trees.readers.dreams import Dreamer

from toys import differ, needs_tex


@pytest.fixture(scope="module")
def words(arxiv):
    torch.manual_seed(0)
    return padded(Dreamer(arxiv, 30).invent(torch.full((1500,), 30)))


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("a+bc=d", "equal(plus(a, product(b, c)), d)"),
        ("a-b-c", "minus(minus(a, b), c)"),
        (r"0<x\le1,", "final_comma(leq(less(0, x), 1))"),
        ("-12.5x^2", "negate(product(decimal(digits(1, 2), 5), superscript(x, 2)))"),
        ("x^2_i", "superscript(subscript(x, i), 2)"),
        ("x_{i+1}^+", "superscript(subscript(x, plus(i, 1)), plus_sign)"),
        ("R^a{}_b", "next_subscript(superscript(R, a), b)"),
        (r"\sum_i^n a b+c", "plus(apply(upper_limit(lower_limit(sum, i), n), product(a, b)), c)"),
        ("p(x|y,z)", "product(p, parentheses(given(x, comma(y, z))))"),
        ("|a|+2|b|", "plus(abs(a), product(2, abs(b)))"),
        (r"H|0\rangle", "product(H, ket(0))"),
        (r"a=b\quad c=d", "beside(quad_space_after(equal(a, b)), equal(c, d))"),
        (r"a=0\Rightarrow b=0", "Rightarrow(equal(a, 0), equal(b, 0))"),
        (r"\dot{\bar x}", "dot_bar(x)"),
        (r"\mathbf W\mathbf x", "product(bold(W), bold(x))"),
        (r"\mathrm{Tr}", "roman(letters(T, r))"),
        (r"\le x_{<t}", "leq(blank, subscript(x, less(blank, t)))"),
        (
            r"\begin{pmatrix} a & b & c \\ & d \end{pmatrix}",
            "pmatrix(rows(column_3(column_2(a, b), c), column_2(blank, d)))",
        ),
        (r"\left(a \middle| b\right)", "growing_parentheses(middle_given(a, b))"),
        (r"a \xrightarrow{f} b", "xrightarrow(a, f, b)"),
        (r"\Bigl[ a (b)", "product(unclosed_Big_bracket, product(a, parentheses(b)))"),
    ],
)
def test_trees_mean_what_the_formula_says(arxiv, text, tree):
    assert str(arxiv.parse(text)) == tree


@pytest.mark.parametrize(
    "spellings",
    [
        (
            "x^2",
            "x^{2}",
            " x ^ { { 2 } } ",
            "$x^2$",
            r"x^2\label{eq:a_1}\nonumber",
            "x^2 % squared",
            "x^2\r\n",
        ),
        (r"a\le b", r"a \leq b", "a≤b"),
        (r"a\ne b", r"a\not = b", r"a\neq b"),
        (r"{\cal L}_0", r"\mathcal{L}_0", r"\mathcal L_{0}"),
        (r"{1\over 2}x", r"\frac12x", r"\frac{1}{2} x"),
        (r"\left(n\over k\right)", r"\left(\frac nk\right)"),
        ("f''", r"f^{\prime\prime}", r"f'^\prime"),
        (r"\sin x", r"\operatorname{s i n} x"),
        (r"{\rm eff}", r"\text{eff}", r"\mbox{eff}", r"\mathrm { e f f }"),
        (r"a+\dots+b,\dots", r"a+\cdots+b,\ldots"),
        (r"\bigl\lvert x\bigr\rvert", r"\big|x\big|"),
        (r"\alpha - \beta \times \gamma \in A", "α − β × γ ∈ A"),  # noqa: RUF001
        (r"a := \mathcal F", r"\allowdisplaybreaks[2] a \coloneqq \mathscr F \qedhere"),
        (r"a \stackrel{d}{=} b", r"a \buildrel d \over = b", r"a \overset{d}{=} b"),
        (r"a \sqcup \dots \sqcup b", r"a \sqcup \cdots \sqcup b"),
        (r"\{x | y\}", r"\{x \left|\right. y\}"),
        ("1/2", r"{1 \mathord{\left/ {\vphantom{1 2}} \right. \kern-\nulldelimiterspace} 2}"),
    ],
)
def test_spellings_of_one_formula_give_one_tree(arxiv, spellings):
    assert len({arxiv.parse(text) for text in spellings}) == 1


@pytest.mark.parametrize(
    ("marked", "reason"),
    [
        (r"a+@\foo b", r"\foo is not in the grammar"),
        ("a+@=b", "= cannot stand here"),
        ("(a+b@", "closing bracket is missing"),
        ("a+b@)", ") cannot stand here"),
        ("a@}", "} cannot stand here"),
        (r"\frac{a@", "is missing"),
        (r"@\frac{}{b}", "} cannot stand here"),
        ("x^a@^b", "a second ^"),
        (r"\text{by @\ref{a}}", r"no \ref in text"),
        (r"@\input{secret}", r"\input is not in the grammar"),
        ("@", "missing"),
        ("{" * 999 + "@x" + "}" * 999, "nest over 50 deep"),
        ("x" * 10_000 + "@x", "over 10,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_point_at_their_place(arxiv, marked, reason):
    with pytest.raises(st.ParseError, match=re.escape(reason)) as error:
        arxiv.parse(marked.replace("@", ""))
    assert error.value.position == marked.index("@")


@pytest.mark.parametrize(
    ("line", "unpaired"),
    [
        (r"y = \Big[ a + (b + c)^2 + d (e +", ["unclosed_Big_bracket", "unclosed_parenthesis"]),
        (r"+ \frac{a)}{b} + (0, 1] + c \bigg\}^2", ["unopened_parenthesis", "unopened_bigg_brace"]),
        (r"x = \left( a + [b + (c + d) e + f \right)", ["unclosed_bracket"]),
    ],
)
def test_one_line_of_a_longer_formula_keeps_the_brackets_that_pair(arxiv, line, unpaired):
    tree = arxiv.parse(line)
    assert [node.symbol.name for node in tree if node.symbol.name.startswith("un")] == unpaired
    assert arxiv.parse(arxiv.to_text(tree)) == tree


def test_no_jumble_of_tex_raises_another_error(arxiv):
    commands = r"\frac \sqrt \left \right \hat \bf \mathrm \over \, \text \big \operatorname"
    parts = [*"x1{}{}^_'[]()|$\\", *commands.split()]
    parsed = 0
    for picks in torch.randint(len(parts), (3000, 5)).tolist():
        try:
            parsed += arxiv.parse(" ".join(parts[pick] for pick in picks[: 1 + picks[0] % 5])).is_complete
        except st.ParseError:
            continue
    assert parsed > 20


def test_random_trees_use_nearly_every_symbol_and_have_no_empty_brackets(arxiv, words):
    assert len(words[words != st.PAD].unique()) > 0.95 * len(arxiv.alphabet)
    for tree in arxiv.unpack(words):
        assert not re.search(r"\\(frac|sqrt|hat)\{\s*\}|\(\s*\)|\[\s*\]", arxiv.to_text(tree))


def test_its_own_text_comes_back_with_the_same_ink(arxiv, words):
    again = {}
    for row, tree in enumerate(arxiv.unpack(words[:500])):
        with suppress(st.ParseError):  # an unpaired bracket in an index can pair with another
            again[row] = arxiv.parse(arxiv.to_text(tree))
    assert len(again) >= 495
    renderer = formulas.TypesetRenderer(arxiv)
    ours, theirs = renderer.render(arxiv.pack(again.values())), renderer.render(words[list(again)])
    assert differ(ours, theirs).float().mean() < 0.03


@needs_tex
@pytest.mark.parametrize("display", [False, True])
def test_every_tree_compiles_and_the_typesetter_draws_what_tex_does(arxiv, words, display):
    canvas = formulas.Canvas(48, display=display)
    ours, theirs = (
        kind(arxiv, canvas).render(words) for kind in (formulas.TypesetRenderer, formulas.PdfLatexRenderer)
    )
    assert differ(ours, theirs).float().mean() < 0.005


@pytest.mark.parametrize("content", ["x^2\n\\foo\na+b\n", "\ufeff$x^2$\r\n\\foo\r\n\r\n  a + b"])
def test_a_file_of_formulas_gives_pictures_with_their_sources(arxiv, tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content.encode())
    renderer = formulas.TypesetRenderer(arxiv)
    with pytest.warns(UserWarning, match="2 of the 3 formulas .* line 2: .foo is not in the grammar"):
        real = formulas.load_formulas(tmp_path / "a.txt", renderer)
    trees = [arxiv.parse("x^2"), arxiv.parse("a+b")]
    assert real[:].equal(renderer.render(arxiv.pack(trees)))
    assert [arxiv.parse(source) for source in real.sources] == trees


def test_many_bars_that_could_open_or_close_are_read_or_refused_as_such(arxiv):
    bras = r"\langle \tau|_{- 1} " * 40 + "T"
    assert arxiv.to_text(arxiv.parse(bras)) == bras
    with pytest.raises(st.ParseError, match="can be read in too many ways"):
        arxiv.parse("|a" * 3000 + "+=")
