"""LaTeX sources as training data."""

import gzip
import shutil

import pytest

import seqgan_trees as st
from seqgan_trees import formulas
from seqgan_trees.formulas.papers import Expansion, formulas_in


@pytest.fixture(scope="module")
def renderer(arxiv):
    return formulas.TypesetRenderer(arxiv)


def found(text, **files):
    expansion = Expansion(({"main.tex": text} | {f"{name}.tex": text for name, text in files.items()}).get)
    return ["".join(formula.split()) for formula in formulas_in(expansion.text("main.tex"))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"Let $x$, $\mathbf x_i$ and $a+b$ cost \$5: \[c\] $$d$$ \(e=f\)", ["a+b", "c", "d", "e=f"]),
        ("% $a+b$\n5\\% \\verb|$c+d$| \\begin{verbatim}\\[e\\]\\end{verbatim} \\[f% g\n\\]", ["f"]),
        (r"$x = \text{$y$ z}$", [r"x=\text{$y$z}"]),
        (r"\newcommand{\n}[2][2]{\|#2\|_#1} \[\n{x}+\n[1]y\]", [r"\|x\|_2+\|y\|_1"]),
        (r"\def\be{\begin{equation}}\def\ee{\end{equation}}\def\p#1#2{#2#1} \be \p a{bc} \ee", ["bca"]),
        (r"\let\old\vec \renewcommand*\vec[1]{\old{\bf #1}} \[\vec x\]", [r"\vec{\bfx}"]),
        (
            r"\DeclareMathOperator*{\am}{argmax}\providecommand{\am}{no} \[\am_x\]",
            [r"\operatorname*{argmax}_x"],
        ),
        (r"\begin{align*} a &= b \\[2pt] c &< d \\ \end{align*}", ["a=b", "c<d"]),
        (r"\[\begin{split} f &= a \\ &\quad + b \\ &\le c \end{split}\]", [r"f=a\quad+b", r"f\lec"]),
        (r"\begin{eqnarray} a &=& \substack{b\\c} \\ d &=& e \end{eqnarray}", [r"a=\substack{b\\c}", "d=e"]),
        (r"\[A = \begin{matrix} a & b \\ c \end{matrix}\]", [r"A=\begin{matrix}a&b\\c\end{matrix}"]),
        (r"\[a\] \begin{document} \[b\] \end{document} \[c\]", ["b"]),
        (r"E = mc^2", ["E=mc^2"]),
        (r"\def\a{\a\a} \def\b{x\b} \[\a\] \[\b\] \[c\]", [r"\a", r"\b", "c"]),
    ],
)
def test_the_formulas_of_a_text(text, expected):
    assert [
        formula.lstrip("x") if formula.endswith(r"\b") else formula for formula in found(text)
    ] == expected


def test_inputs_bring_their_macros_and_cannot_lead_in_circles():
    assert found(
        r"\input{macros}\[\x\]\input part \[z\]", macros=r"\def\x{y}", part=r"\[w\]\input{main}"
    ) == [*"ywz"]


def test_a_paper_gives_the_same_as_a_file_a_folder_and_an_archive_and_reads_nothing_outside(
    tmp_path, renderer
):
    paper = tmp_path / "all" / "paper"
    (paper / "parts").mkdir(parents=True)
    (tmp_path / "secret.tex").write_text(r"\[s = 1\]")
    (paper / "link.tex").symlink_to(tmp_path / "secret.tex")
    (paper / "figure.png").write_bytes(b"")
    (paper / "mine.sty").write_text(r"\newcommand{\R}{\mathbb R}")
    (paper / "parts/one.tex").write_bytes(
        b"\xef\xbb\xbfG\xf6del % old\r\n\\[x \\in \\R\\]\r\n\\[\\odd a\\]\\[\\odd b\\]\\[\\rare\\]"
    )
    inputs = "".join(
        rf"\input{{{name}}}" for name in ("parts/one", "../../secret", tmp_path / "secret", "link")
    )
    (paper / "main.tex").write_text(
        rf"\documentclass{{x}}\usepackage{{mine}}\begin{{document}}{inputs}\end{{document}}"
    )
    (tmp_path / "many").mkdir()
    archive = shutil.make_archive(str(tmp_path / "many" / "2401.00001"), "gztar", paper)
    for path in (paper / "main.tex", paper, archive, tmp_path / "many"):
        with pytest.warns(UserWarning, match="outside the paper|can express") as caught:
            real = formulas.load_formulas(path, renderer)
        outside, report = (str(warning.message) for warning in caught)
        assert [renderer.grammar.to_text(tree) for tree in real.trees] == [r"x \in \mathbb{R}"]
        assert "../../secret" in outside
        assert "1 of the 4 formulas" in report
        assert r"cost most: \odd (2), \rare (1)" in report


def test_arxivs_lone_gzipped_file_is_a_paper(tmp_path, renderer):
    (tmp_path / "2401.00002.gz").write_bytes(gzip.compress(rb"\documentclass{x} \[a \coloneqq b\]"))
    assert formulas.load_formulas(tmp_path, renderer).trees == (renderer.grammar.parse("a := b"),)


def test_a_list_is_the_same_however_it_was_saved(tmp_path, renderer):
    (tmp_path / "clean.txt").write_text("x^2\na+b\nc\nd\n")
    (tmp_path / "typed.TXT").write_bytes(b"\xef\xbb\xbf$x^2$\r\n\r\n  $$a+b$$ \r\n% note\r\n\\[c\\]\r\\(d\\)")
    clean, typed = (formulas.load_formulas(tmp_path / name, renderer) for name in ("clean.txt", "typed.TXT"))
    assert clean.trees == typed.trees
    assert clean[:].equal(typed[:])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            r"\def\a{" + "x" * 10 + r"}\def\b{" + r"\a" * 900 + "}" + r"\b" * 1000,
            "expand to over 5,000,000 tokens",
        ),
        (r"\def\a#1{" + "#1" * 3000 + r"}\a{" + "+" * 3000 + "}", "expand to over 5,000,000 tokens"),
        ("x" * 20_000_001, "over 20,000,000 characters"),
        (r"\[" + "{" * 3000 + "x&" + "}" * 3000 + r"\]", "can express 0 of the 1 .* nest|cannot stand"),
        (r"\[" + "x+" * 6000 + r"x\]", "over 10,000 characters"),
        (r"\documentclass{x}" + r"\[" * 20_000, "over 100 formulas that never end"),
    ],
    ids=["many macros", "one wide macro", "long paper", "deep formula", "long formula", "never closed"],
)
def test_sources_past_a_limit_are_refused(tmp_path, renderer, text, message):
    (tmp_path / "main.tex").write_text(text)
    with pytest.raises(st.DataError, match=message):
        formulas.load_formulas(tmp_path / "main.tex", renderer)
