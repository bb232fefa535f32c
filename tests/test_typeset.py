"""The typesetter on templates beyond the thesis's, against real TeX."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import seqgan_trees as st
from seqgan_trees import cli, formulas
from seqgan_trees.formulas.allowed import allow_list
from seqgan_trees.formulas.fonts import BUNDLED, FAMILIES, Fonts, Tables
from seqgan_trees.formulas.typeset import compiler
from seqgan_trees.formulas.typeset.environments import ENVIRONMENTS, WITH_COLUMNS
from seqgan_trees.formulas.typeset.macros import MACROS

from toys import differ, needs_tex, random_trees, read

LEAVES = r"""
x; f; A; V; 1; 23; 4.5; \alpha; \Gamma; \ell; \partial; \nabla f; ff; Wf; \hbar; \sum; \int; -; =; {+}
\mathrm{diff}; \mathbf{Av}; \mathcal{L}; \mathbb{R}; \mathsf{T}; \mathit{fit}; \mathtt{id}; \mathfrak{g}
{\cal O}; \boldsymbol{\theta}; \boldsymbol{\in}; \hat x; \bar{A}; \vec{v}; \mathcal{\tilde R}
\mathbf{\hat y}; \text{if off }; \mbox{a-b}; \operatorname{t-SNE}; \log; \lim; \ldots; a \cdots; y''; f'^2
\overline n; \widehat{xy}; \widetilde{A}; \tilde{ab}; \hat{f}_i
\mathscr{F}; \notin; \cong; \vdots; \iint; \iiint\limits_V; \varprojlim; \cdots; \!; \strut; \dddot{x}
"""
OPERATORS = r"""
\sqrt{#1}; \overline{#1}; \underline{#1}; \left(#1\right); \left\{#1\right.; \left|#1\right\rangle
\left[#1\right\|; \bigl(#1\bigr); \Big[#1\Bigg\}; \mathbf{#1}; \mathrm{#1}; \boldsymbol{a #1 b}
{\scriptstyle #1}; {\displaystyle #1}; \mathop{#1}; \mathbin{#1}; -#1; #1\,; \phantom{#1}; \smash{#1}
\vphantom{#1}; {#1 a}'; (#1); {}^{#1}; \mathpunct{#1}; \mathinner{#1}; #1 #2; #1 + #2; #1 = #2; #1, #2
{#1 a}^{#2}; {#1\,}_{#2}; f_{#1}^{#2}; \frac{#1}{#2}; \tfrac{#1}{#2}; \dfrac{#1}{#2}; \binom{#1}{#2}
\sqrt[{#1}]{#2}; \stackrel{#1}{#2}; \overset{#1}{=} #2; \underset{#1}{\max x} #2; #1 \quad #2; #1~#2
#1 \bmod #2; \lim_{#1} #2; #1 \colon #2; #1 \neq #2; #1 \longrightarrow #2; \frac{#1}{#1 + #2}
\hat{V}_{#1}^{#2} #3; \sum_{#1}^{#2} #3; \int_{#1}^{#2} #3; \prod\limits_{#1}^{#2} #3
\oint\limits^{#1}_{#2} #3
\underbrace{#1}_{#2}; \overbrace{#1}; \xrightarrow{#1}; \xleftarrow[{#1}]{#2}; \overrightarrow{#1}; \boxed{#1}
\underleftrightarrow{#1}; \pmb{#1}; \overset{#1}{#2}; \boldsymbol{#1}; {#1 \atop #2}; \cfrac{#1}{#2}
\left( #1 \middle| #2 \right); \begin{pmatrix} #1 & #2 \\ #3 \end{pmatrix}; \substack{#1 \\ #2}
\begin{cases} #1 & #2 \end{cases}; \begin{smallmatrix} #1 \\ {} & #2 \end{smallmatrix}
\begin{aligned} #1 & #2 \\ #3 \end{aligned}; \begin{gathered} #1 \\ #2 \end{gathered}
"""


def grammar_of(templates):
    arity = lambda text: max((number for number in (1, 2, 3) if f"#{number}" in text), default=0)  # noqa: E731
    return st.ArityGrammar(st.Symbol(text, arity(text), f"{text} ") for text in templates)


def typed_grammar(root, **sorts):
    """Each sort lists its symbols, as a template and then the sorts of its operands."""
    symbols = [
        st.Symbol(f"{sort}{number}", len(operands), template, sort=sort, operand_sorts=tuple(operands))
        for sort, entries in sorts.items()
        for number, (template, *operands) in enumerate(entries)
    ]
    return st.TypedGrammar(symbols, root=root)


def drawn_by_lot(grammar, count):
    return [grammar.decode(word) for word in grammar.random_words(count, torch.Generator().manual_seed(0))]


def mismatches(grammar, trees, canvas, **settings):
    words = grammar.pack(trees)
    ours = formulas.TypesetRenderer(grammar, canvas, **settings).render(words)
    differs = differ(ours, formulas.PdfLatexRenderer(grammar, canvas).render(words))
    return sorted(
        (grammar.to_text(tree) for tree, wrong in zip(trees, differs, strict=True) if wrong), key=len
    )


@pytest.mark.parametrize("display", [False, True])
@needs_tex
def test_a_grammar_of_every_construct_has_the_pixels_of_tex(display):
    grammar = grammar_of(
        text for line in (LEAVES + OPERATORS).splitlines() if line for text in line.split("; ")
    )
    trees = random_trees(grammar, 1500, 10, seed=5)
    assert mismatches(grammar, trees, formulas.Canvas(100, 250, display=display)) == []


@needs_tex
def test_every_command_has_the_glyph_and_spacing_of_tex():
    fonts = Fonts.load(BUNDLED[90])
    macros = [name + "(" * body.count("#1") + "(" * body.count("#2") for name, body in MACROS.items()]
    templates = [f"a {name} b_{{c {name} d}}" for name in (*fonts.math_codes, *macros)]
    templates += [rf"{name}{{f}}^2" for name in fonts.accent_codes]
    templates += [
        r"\dot{\bar\phi}",
        r"\widehat{xyzxyz}",
        r"{\hat x^2}_a",
        r"{x^2}_a",
        r"{V}_a",
        r"\mathbf{\hat y_i}'",
        r"\overrightarrow{AB}^2 \pmb{f}_i \smash{f}^2 \boldsymbol{a \cdots}",
        r"\begin{cases} \begin{matrix} a \\ b \end{matrix} \\[4pt] c \end{cases}",
        r"\begin{aligned} \begin{gathered} a \\ b \end{gathered} & c \\ d \end{aligned}",
    ]
    sizes = ("x", r"\frac12", r"\dfrac{\dfrac12}{\dfrac34}")
    templates += [rf"\left{name} {body} \right{name}" for name in fonts.delimiter_codes for body in sizes]
    grammar = grammar_of(templates)
    assert (
        mismatches(grammar, [st.Tree(symbol) for symbol in grammar.alphabet], formulas.Canvas(80, 150)) == []
    )


@needs_tex
def test_tables_whose_rows_cells_rules_and_columns_are_symbols_have_the_pixels_of_tex():
    environments = ("matrix", "bmatrix", "Vmatrix", "smallmatrix", "aligned")
    cells = [(" ",), ("x",), (r"= \sum_i",), (r"\frac{a}{bc} \cdots",), (r"\bf y",), ("#1", "table")]
    grammar = typed_grammar(
        "table",
        table=[
            *((rf"\begin{{{name}}} #1 \end{{{name}}}", "rows") for name in environments),
            (r"\begin{array}{#1 #2 ccc} #3 \end{array}", "column", "column", "ruled"),
            (r"\left[ #1 \right.", "parts"),
        ],
        rows=[("#1", "row"), *((rf"#1 \\{gap} #2", "row", "rows") for gap in ("", "[4.5pt]", "[-2pt]"))],
        ruled=[("#1", "row"), (r"#1 \\[3pt] #2", "row", "ruled"), (r"\hline #1", "ruled")],
        row=[("#1", "cell"), ("#1 & #2", "cell", "cell"), ("#1 & #2 & #3", "cell", "cell", "cell")],
        parts=[("#1", "cell"), (r"#1 \middle| #2", "cell", "parts")],
        column=[("l",), ("r",), ("c|",), ("|#1", "column")],
        cell=cells,
    )
    assert mismatches(grammar, drawn_by_lot(grammar, 300), formulas.Canvas(100, 250)) == []


@needs_tex
def test_text_made_of_symbols_has_the_ligatures_and_spaces_of_tex():
    fonts = ("text", "mbox", "textbf", "textit", "textsf", "texttt", "textsc", "textsl")
    marks = [*"fiAV.:,)'- ~", "\\ ", r"\,", r"\quad ", r"\_", r"\&", "{}"]
    grammar = typed_grammar(
        "formula",
        formula=[(rf"x_{{\{font}{{#1 a}}}} \{font}{{#2 b}}", "words", "words") for font in fonts],
        words=[("#1#2#3", "mark", "mark", "mark"), ("#1#2 #3", "mark", "mark", "words")],
        mark=[(mark,) for mark in marks],
    )
    assert mismatches(grammar, drawn_by_lot(grammar, 400), formulas.Canvas()) == []


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("a & b", "out of place"),
        (r"\begin{matrix} {a \\ b} \end{matrix}", "out of place"),
        (r"\begin{array}{c} a \hline \end{array}", "out of place"),
        (r"\left( {a \middle| b} \right)", "out of place"),
        (r"\begin{cases} a & b & c \end{cases}", "more cells than"),
        (r"\begin{array}{} a \end{array}", "more cells than"),
        (r"\begin{array}{cx} a \end{array}", "other than l, c, r"),
        (r"\begin{array}{c" + "|" * 200 + "}" + r"a \\ " * 200 + r"\end{array}", "more than 20000 steps"),
    ],
    ids=lambda text: text[:40],
)
def test_a_formula_with_a_broken_table_or_fence_is_refused(template, message):
    with pytest.raises(st.RenderError, match=f"row 0 cannot be set.*{message}"):
        formulas.TypesetRenderer(grammar_of([template])).render(torch.tensor([[0]]))


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (r"\alpah", r"\\alpah is unknown \(similar: \\alpha"),
        (r"\input{x}", r"\\input is unknown"),
        ("x % y", "% is unknown"),
        ("é", "é is unknown"),
        (r"\frac{x}", "argument is missing"),
        ("{x", "} is missing"),
        ("x}", "} closes nothing"),
        (r"\left( x", r"\\right is missing"),
        (r"\left x \right)", "delimiter"),
        ("x^#1", "#1 needs braces"),
        (r"\sin#1", r"needs a space after \\sin"),
        ("#1x", "needs a space after #1"),
        (r"\text{\pi}", "text holds only"),
        (r"\begin{table} x \end{table}", "table is none of array"),
        (r"\begin{matrix} x \end{cases}", r"ends with \\end\{cases"),
        (r"\begin{matrix} x", r"\\end is missing"),
        (r"\begin{aligned}[t] x \end{aligned}", "takes no option"),
        (r"x \\[2ex] y", "number"),
        (r"\mkern x", "number"),
    ],
)
def test_a_template_that_cannot_be_set_is_refused_when_the_renderer_is_made(template, message):
    grammar = st.ArityGrammar([st.Symbol("pi", 0, r"\pi"), st.Symbol("mine", 1, template)])
    with pytest.raises(st.RenderError, match=f"template of 'mine'.*{message}"):
        formulas.TypesetRenderer(grammar)


def test_every_command_that_the_typesetter_sets_may_reach_tex():
    known = {*compiler.CONSTANTS, *compiler.WRAPPERS, *(f"\\{name}" for name in compiler.TEXT_FAMILIES)}
    assert (known | {*ENVIRONMENTS, *WITH_COLUMNS}) - allow_list() == {"&", "^", "_"}


def test_a_symbol_that_can_stand_in_text_must_be_text():
    with pytest.raises(st.RenderError, match=r"'\\pi' cannot be set as text, in '\\text\{#1\}'"):
        formulas.TypesetRenderer(grammar_of(["x", r"\pi", r"\text{#1}"]))


def test_a_fonts_file_with_fewer_families_draws_what_it_has(tmp_path):
    fonts, path = Fonts.load(BUNDLED[90]), tmp_path / "fonts.npz"
    arrays = fonts.tables._asdict()
    for name in ("glyphs", "fonts", "kerns", "ligatures"):
        by_face = arrays[name].reshape(len(arrays["faces"]), FAMILIES, -1)
        arrays[name] = by_face[:, :11].reshape(-1, *arrays[name].shape[1:])
    replace(fonts, tables=Tables(**arrays)).save(path)
    grammar, word = (
        grammar_of([r"\left(\dfrac{\mathfrak g_{\boldsymbol x}}{\varGamma}\right)"]),
        torch.tensor([[0]]),
    )
    old = formulas.TypesetRenderer(grammar, fonts=path).render(word)
    assert old.any()
    assert old.equal(formulas.TypesetRenderer(grammar).render(word))
    with pytest.raises(st.RenderError, match="build-fonts` again"):
        formulas.TypesetRenderer(grammar_of([r"\mathscr F"]), fonts=path)


def test_deep_trees_are_drawn_and_endless_ones_refused(thesis, typeset):
    assert typeset.render(thesis.pack([read(thesis, "brackets " * 2000 + "x")])).any()
    doubling = grammar_of(["x", "#1 #1", r"#1\limits"])
    with pytest.raises(st.RenderError, match="more than 20000 steps"):
        formulas.TypesetRenderer(doubling).render(torch.tensor([[1] * 60 + [0]]))
    with pytest.raises(st.RenderError, match="does not follow an operator"):
        formulas.TypesetRenderer(doubling).render(torch.tensor([[2, 0]]))


@needs_tex
def test_the_bundled_fonts_are_what_the_command_builds(tmp_path):
    cli.main(["build-fonts", str(tmp_path / "fonts.npz")])
    with np.load(tmp_path / "fonts.npz") as built, np.load(BUNDLED[90]) as bundled:
        assert sorted(built) == sorted(bundled)
        assert [name for name in built if not np.array_equal(built[name], bundled[name])] == []


@needs_tex
def test_fonts_can_be_built_for_another_resolution(thesis, tmp_path):
    canvas, path = formulas.Canvas(70, 600, dpi=200), tmp_path / "fonts.npz"
    with pytest.raises(st.RenderError, match=r"build-fonts fonts.npz --dpi 200"):
        formulas.TypesetRenderer(thesis, canvas)
    with pytest.raises(st.RenderError, match="not a file made by"):
        formulas.TypesetRenderer(thesis, canvas, fonts=path)
    cli.main(["build-fonts", str(path), "--dpi", "200"])
    assert mismatches(thesis, random_trees(thesis, 300, 15, seed=6), canvas, fonts=path) == []
