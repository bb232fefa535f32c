"""LaTeX sources as training data."""

import gzip
import shutil
from pathlib import Path

import pytest

import seqgan_trees as st
from seqgan_trees import cli, formulas
from seqgan_trees.formulas.papers import Preamble, engine, of_paper


@pytest.fixture(scope="module")
def renderer(arxiv):
    return formulas.TypesetRenderer(arxiv)


def found(text, files=None, macros=None):
    """Return the formulas without their spaces, and the reason for what is left out."""
    paper, _ = of_paper("main.tex", {"main.tex": text, **(files or {})}.get, Preamble(macros))
    return [each.fault or squeezed(each.formula) for each in paper]


def squeezed(text):
    return "".join(text.split())


def cases(table):
    """Each line has a source, and after each ⇒ one of its formulas."""
    lines = [line.split("⇒") for line in table.strip().split("\n")]
    return [(source.strip().replace("⏎", "\n"), list(map(squeezed, rest))) for source, *rest in lines]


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
        (r"\[\begin{split} f &= a \\ &\quad + b \\ &\le c \end{split}\]", ["f=a+b", r"f\lec"]),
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


COLUMNS = r"""
a &= 1 & b &= 2                                     ⇒ a = 1 ⇒ b = 2
a &= 1, & -b &< 2 \\ c &= 3 & d &= 4                ⇒ a = 1, ⇒ -b < 2 ⇒ c = 3 ⇒ d = 4
a &= 1 & b &= 2 \\ &= 3 & &= 4                      ⇒ a = 1 ⇒ b = 2 ⇒ a = 3 ⇒ b = 4
a ={}& 1 & b ={}& 2                                 ⇒ a = 1 ⇒ b = 2
& a = 1 && b = 2                                    ⇒ a = 1 \quad b = 2
a = 1 & b = 2                                       ⇒ a = 1 \quad b = 2
x &\ge 0 && \forall i \in I                         ⇒ x \ge 0 \quad \forall i \in I
2x &+ 3y &&= 5                                      ⇒ 2x + 3y = 5
a &= b &&= c                                        ⇒ a = b = c
a &= 1 & \Rightarrow b &= 2                         ⇒ a = 1 \quad \Rightarrow b = 2
"""
SIGNS = r"""
& p = 1 \\ & -q = 2                                 ⇒ p = 1 ⇒ -q = 2
p &= 1 \\ -q &= 2                                   ⇒ p = 1 ⇒ -q = 2
\text{s.t.} \quad & x \le 0 \\ & -y \le 0           ⇒ \text{s.t.} \quad x \le 0 ⇒ -y \le 0
p &= 1, \\ & -q = 2                                 ⇒ p = 1, ⇒ -q = 2
p &= a \\ & -q = 2                                  ⇒ p = a - q = 2
& p = a \\ & \qquad -q = 2                          ⇒ p = a - q = 2
& p = a \\ & -q                                     ⇒ p = a - q
p &= a \\ &\hspace{2cm} {} \times b                 ⇒ p = a \times b
p &= a + \\ & b                                     ⇒ p = a + b
p &= a - \\ & - b                                   ⇒ p = a - b
p &= a^+ \\ q &= b                                  ⇒ p = a^+ ⇒ q = b
p &= a \\ & \int f                                  ⇒ p = a \int f
p &= \Big( a, \\ & b \Big)                          ⇒ p = \Big( a, b \Big)
p &= \left( a \right. \\ & + \left. b \right)       ⇒ p = \left( a + b \right)
p &= \left( a + \right. \\ & \left. b \right)       ⇒ p = \left( a + b \right)
"""
CHAINS = r"""
a &\leq b \\ &= c                                   ⇒ a \leq b ⇒ b = c
a &= b \\ &\le c \\ &\ge d \\ &= e                  ⇒ a = b ⇒ a \le c ⇒ c \ge d ⇒ d = e
a &= b < c \\ &= d                                  ⇒ a = b < c ⇒ c = d
a &\approx b, \\ &= c                               ⇒ a \approx b, ⇒ b = c
a &\overset{(i)}{\le} P(x > 0) \\ &\stackrel{*}= c  ⇒ a \overset{(i)}{\le} P(x > 0) ⇒ P(x > 0) \stackrel{*}= c
a &= P(x > 0) \\ &\in B                             ⇒ a = P(x > 0) ⇒ a \in B
a &\le b && \text{by } x > 0 \\ &= c                ⇒ a \le b \quad \text{by } x > 0 ⇒ b = c
a &\le b, x > 0 \\ &= c                             ⇒ a \le b, x > 0 ⇒ = c
a &\le b \\ \intertext{and so} &= c                 ⇒ a \le b ⇒ b = c
a =& b \\ =& c                                      ⇒ a = b ⇒ a = c
& f(x) + 1 \\ &= a \\ &= b                          ⇒ f(x) + 1 = a ⇒ f(x) + 1 = b
& f(x) \\ &\quad + 1 \\ \le{}& a \\ ={}& b          ⇒ f(x) + 1 \le a ⇒ a = b
"""


@pytest.mark.parametrize(("rows", "expected"), cases(COLUMNS) + cases(SIGNS) + cases(CHAINS))
def test_rows_and_columns_give_what_the_display_says(rows, expected):
    assert found(rf"\begin{{align}} {rows} \end{{align}}") == expected
    assert found(rf"\[\begin{{aligned}}[t] {rows} \\ \end{{aligned}}\]") == expected


DISPLAYS = r"""
\begin{multline} y = a + b \\ + c + d \end{multline}                        ⇒ y = a + b + c + d
\begin{multline*} a b \\ c \\ - d = e \\ \le f \end{multline*}              ⇒ a b c - d = e \le f
\begin{multline} a = 1 \\ b = 2 \end{multline}                              ⇒ a = 1 ⇒ b = 2
\begin{gather} a = 1 \\*[-1ex] -b = 2 \\ [c, d] \end{gather}                ⇒ a = 1 ⇒ -b = 2 ⇒ [c, d]
\begin{eqnarray} \lefteqn{a + b} \nonumber \\ &=& c \\ && + d \end{eqnarray} ⇒ a + b = c + d
\begin{IEEEeqnarray*}{rCl} a &=& b \IEEEyesnumber \\ &<& c \end{IEEEeqnarray*} ⇒ a = b ⇒ a < c
\begin{alignat}{2} a &= 1 &\quad b &= 2 \end{alignat}                       ⇒ a = 1 ⇒ b = 2
\begin{empheq}[box=\fbox]{align} a &= 1 \\ b &= 2 \end{empheq}              ⇒ a = 1 ⇒ b = 2
\[\resizebox{5cm}{!}{$\begin{aligned} a &= 1 \\ b &= 2 \end{aligned}$}.\]   ⇒ a = 1 ⇒ b = 2.
\[f = \begin{cases} 1 & x \\ 2 \end{cases}\] ⇒ f = \begin{cases} 1 & x \\ 2 \end{cases}
\[f \begin{split} a \\ b \end{split}\] ⇒ f \begin{aligned} a \\ b \end{aligned}
\newenvironment{eq}[1][x]{\begin{equation}#1}{\end{equation}} \begin{eq}=1\end{eq} ⇒ x = 1
\newenvironment{al}{\align}{\endalign} \begin{al} a &= 1 \\ b &= 2 \end{al} ⇒ a = 1 ⇒ b = 2
\NewEnviron{eq}{\[\BODY.\]} \begin{eq} a \end{eq}                           ⇒ a.
"""
ARGUMENTS = r"""
\DeclarePairedDelimiter\abs{|}{|} \[\abs*{x}\] \[\abs{y} \abs[\big]{z}\] ⇒ \left|x\right| ⇒ |y| \big|z\big|
\DeclarePairedDelimiterX\ip[2]{(}{)}{#1 \delimsize| #2} \[\ip*{a}{b}\]      ⇒ \left(a \middle| b\right)
\def\f{\@ifstar\g\h} \def\g#1{#1!} \def\h#1{#1?} \[\f*{a} \f{b}\]           ⇒ a! b?
\NewDocumentCommand\f{s O{2} m}{\IfBooleanT{#1}{-}#3^#2} \[\f*{a} \f[3]b\]  ⇒ -a^2 b^3
\def\f(#1,#2){#2#1} \[\f(a,bc)\]                                            ⇒ bca
\let\l\left \renewcommand\left{\mathopen{}\bgroup\l} \[\left( x \right)\]   ⇒ \left( x \right)
\def\a{x+y} \[\frac\a\a \hat\a\]                                            ⇒ \frac{x+y}{x+y} \hat{x+y}
"""
SCOPES = r"""
\def\x{a} {\renewcommand\x{b} \[\x\]} \[\x\]                                ⇒ b ⇒ a
\def\x{a} \begin{proof}\def\x{b} \[\x\] \end{proof} \[\x\]                  ⇒ b ⇒ a
\def\x{a} \begingroup\let\x c \[\x\] \endgroup \[\def\x{b} \x\] \[\x\]      ⇒ c ⇒ b ⇒ a
\def\x{a} {\gdef\x{b}} \[\x\] {\global\let\x c} \[\x\]                      ⇒ b ⇒ c
\iffalse \[a\] \ifx\a\b \fi \[b \iff c\] \else \[d\] \fi                    ⇒ d
\newif\iflong \longtrue \iflong \def\x{a} \else \def\x{b} \fi \[\x\]        ⇒ a
\ifx\x\undefined \def\x{a} \else \def\x{b} \fi \ifnum 2>1 \[\x\] \fi        ⇒ a
\def\f#1{\ifthenelse{\equal{#1}{}}{f}{f_#1}} \[\f{} \f{1}\]                 ⇒ f f_1
\def\x{a} \let\x\relax \ifx\x\relax \[b\relax\] \fi                          ⇒ b
\newtoggle{t} \iftoggle{t}{\[a\]}{\[b\]} \ifcase 1 \[c\] \or \[d\] \else \[e\] \fi ⇒ b ⇒ d
"""
NOT_LATEX = r"""
\lstinline{$x} one + two \lstinline[style=a]|$y| $a+b$                      ⇒ a + b
\begin{Verbatim}[frame=single] $ ls \end{Verbatim} one + two $a+b$          ⇒ a + b
\lstnewenvironment{code}{}{} \begin{code} $ % \end{code} one + two $a+b$    ⇒ a + b
\mintinline{sh}{$x} \MakeShortVerb{\|} |$y| one + two $|a|$                 ⇒ |a|
\url{a.org/b%20c} $a+b$ \footnote{\href{a.org/%7E$}{link}} $c+d$            ⇒ a + b ⇒ c + d
\excludecomment{old} \begin{old} \[a\] \end{old} \[b\]                      ⇒ b
"""


@pytest.mark.parametrize(
    ("text", "expected"), cases(DISPLAYS) + cases(ARGUMENTS) + cases(SCOPES) + cases(NOT_LATEX)
)
def test_commands_mean_what_they_do_to_tex(text, expected):
    assert found(text) == expected


def test_a_stray_dollar_costs_only_its_paragraph():
    assert found("It costs 5$ or so.\n\nBut $a+b$ and $c+d$.") == ["no $ ends it", "a+b", "c+d"]


def test_inputs_bring_their_macros_and_cannot_lead_in_circles():
    files = {"my_defs.tex": r"\def\x{y}", "part.tex": r"\[w\]\input{main}"}
    assert found(r"\input{my\_defs}\[\x\]\input part \[z\]", files) == [*"ywz"]


def test_imported_files_find_their_own_inputs():
    files = {
        "a/one.tex": r"\input{two}\subimport{b/}{three}",
        "a/two.tex": r"\[x\]",
        "a/b/three.tex": r"\[y\]",
    }
    assert found(r"\import{a/}{one}\input{two}", files) == ["its input two is outside the paper", "x", "y"]


def test_a_subfile_is_read_once_and_with_the_macros_of_its_main_file(tmp_path, renderer):
    (tmp_path / "a").mkdir()
    document = r"\documentclass{}\begin{{document}}{}\end{{document}}\[never\]".format
    (tmp_path / "a/part.tex").write_text(document("[../main]{subfiles}", r"\[\x\]\input{more}"))
    (tmp_path / "a/more.tex").write_text(r"\[b\]")
    (tmp_path / "alone.tex").write_text(document("[main.tex]{subfiles}", r"\[1 + \x\]"))
    (tmp_path / "main.tex").write_text(document(r"{article}\def\x{a}", r"\subfile{a/part}\[c\]"))
    assert formulas.load_formulas(tmp_path, renderer).sources == ("a", "b", "c", "1 + a")


def test_the_users_macros_fill_in_for_the_papers_own(tmp_path):
    (tmp_path / "mine.sty").write_text(r"\newcommand\R{S} \def\n#1{|#1|} \DeclareMathOperator\tr{tr}")
    given = {r"\R": "S", r"\n": "|#1|", r"\tr": r"\operatorname{tr}"}
    for macros in (given, tmp_path / "mine.sty"):
        assert found(r"\[\tr \n{\R}\] \def\R{T} \[\R\]", macros=macros) == [r"\operatorname{tr}|S|", "T"]
    assert found(r"\[\vec x ♠\]", macros={r"\vec": r"\vec{\bf #1}", "♠": "y"}) == [r"\vec{\bfx}y"]


@pytest.mark.parametrize(
    ("macros", "message"),
    [
        ({"R": "x"}, "name must be a command"),
        ({r"\R": "{x"}, "braces .* do not match"),
        ({r"\R": "x}{"}, "braces .* do not match"),
        ({r"\R": 1}, "must stand for a string"),
        ([r"\R"], "mapping or a file's path"),
        ("absent.sty", "are no file"),
        (b"R = x", "defines no macro"),
        (b"\\def\\a{a}\n\\def\\b{{b}", "mine.tex:2 never ends"),
    ],
)
def test_macros_that_cannot_be_used_say_why(tmp_path, renderer, macros, message):
    if isinstance(macros, bytes):
        (tmp_path / "mine.tex").write_bytes(macros)
        macros = tmp_path / "mine.tex"
    with pytest.raises(st.ConfigError, match=message):
        formulas.load_formulas(tmp_path, renderer, macros=macros)


def test_all_that_is_left_out_has_its_place_and_reason(tmp_path, renderer):
    (tmp_path / "long.tex").write_text("\\textcolor{red}{one % note\n\n two\n\\[\\odd\\]}")
    (tmp_path / "part.tex").write_text(
        "\\begin{align}\n a &= b \\\\ % note\n \\odd &= c\n\\end{align}\n\\[x\n\n"
    )
    (tmp_path / "main.tex").write_text(
        "\\begin{document}\n\\input{lost}\n\\[\\odd\\] \\[\\rare\\]\\input{part}\\input{long}"
    )
    with pytest.warns(UserWarning, match="not read|1 of the 6 formulas"):
        skipped = formulas.load_formulas(tmp_path, renderer).skipped
    assert {place: reason.split(",")[0] for place, reason in skipped.items()} == {
        "main.tex:2": "its input lost is outside the paper",
        "main.tex:3": r"\odd is not in the grammar",
        "main.tex:3#2": r"\rare is not in the grammar",
        "part.tex:3": r"\odd is not in the grammar",
        "long.tex:4": r"\odd is not in the grammar",
        "part.tex:5": "no \\] ends it\t\\[x",
    }
    assert skipped["part.tex:3"].endswith("\t\\odd = c")


def test_one_paper_past_a_limit_does_not_cost_the_others(tmp_path, renderer):
    (tmp_path / "a.tex").write_text(r"\begin{document}" + r"\[" * 200)
    (tmp_path / "b.tex").write_text(r"\begin{document}\[b\]")
    with pytest.warns(UserWarning, match="a.tex: it has over 100 formulas that never end"):
        assert formulas.load_formulas(tmp_path, renderer).sources == ("b",)


def test_the_command_line_takes_macros_and_lists_what_is_left_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sources = []
    Path("mine.tex").write_text(r"\newcommand{\odd}[1]{#1^2}")
    Path("list.txt").write_text("\\odd x\n" * 40 + "\\rare y\n")
    Path("one.txt").write_text(r"\odd x")
    cli.main("render one.txt --macros mine.tex --out drawn".split())
    assert "x^{2}" in Path("drawn/manifest.jsonl").read_text()
    monkeypatch.setattr(st, "evaluate", lambda generator, renderer, real, seed: sources.extend(real.sources))
    cli.main("evaluate arxiv list.txt --macros mine.tex --skipped out.tsv".split())
    assert sources == ["x^2"] * 40
    [line] = Path("out.tsv").read_text().splitlines()
    assert line.split("\t") == ["line 41", r"\rare is not in the grammar, at column 1", r"\rare y"]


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
            "expand to over 100,000 tokens",
        ),
        (r"\def\a#1{" + "#1" * 3000 + r"}\a{" + "+" * 3000 + "}", "expand to over 100,000 tokens"),
        ("x" * 20_000_001, "over 20,000,000 characters"),
        (r"\[" + "{" * 3000 + "x&" + "}" * 3000 + r"\]", "can express 0 of the 1 .* nest|cannot stand"),
        (r"\[" + "x+" * 6000 + r"x\]", "over 10,000 characters"),
        (r"\documentclass{x}" + r"\[" * 20_000, "over 100 formulas that never end"),
    ],
    ids=["many macros", "one wide macro", "long paper", "deep formula", "long formula", "never closed"],
)
def test_sources_past_a_limit_are_refused(tmp_path, monkeypatch, renderer, text, message):
    monkeypatch.setattr(engine, "MOST_IN_ALL", 100_000)
    (tmp_path / "main.tex").write_text(text)
    with pytest.raises(st.DataError, match=message):
        formulas.load_formulas(tmp_path / "main.tex", renderer)
