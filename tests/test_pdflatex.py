import os
import tempfile

import pytest
import torch

import seqgan_trees as st
from seqgan_trees import formulas

from toys import differ, needs_tex

pytestmark = needs_tex

BROKEN = {
    r"\nosuchcommand": "not on the allow-list",
    "x^1^2": "Double superscript",
    "{x": "braces",
    "x}{": "braces",
    "x % y": "stray %",
    "x$": r"stray $",
    r"\left( x": r"Missing \right",
    r"\begin{matrix} x": "",
    r"\frac{x}": "",
    r"\iffalse x": "",
    r"\input{no-such-file}": "not on the allow-list",
    "x\n\ny": "Missing $",
}


def test_rejected_formulas_are_named_and_shift_no_others(thesis):
    renderer = formulas.PdfLatexRenderer(thesis)
    good = [f"x_{{{number}}}" for number in range(len(BROKEN))]
    with pytest.raises(formulas.RejectedFormulasError, match=r"row 0: \\nosuchcommand") as caught:
        renderer.render_text([text for pair in zip(BROKEN, good, strict=True) for text in pair])
    assert sorted(caught.value.reasons) == list(range(0, 2 * len(BROKEN), 2))
    for index, reason in enumerate(BROKEN.values()):
        assert reason in caught.value.reasons[2 * index]
    assert torch.equal(caught.value.images[1::2], renderer.render_text(good))
    assert not caught.value.images[::2].any()


def test_hundreds_of_errors_are_all_found_and_no_more(thesis):
    with pytest.raises(formulas.RejectedFormulasError) as caught:
        formulas.PdfLatexRenderer(thesis).render_text(["x^1^2^3^4", "x"] * 200)
    assert sorted(caught.value.reasons) == list(range(0, 400, 2))


def test_an_endless_formula_meets_the_time_limit_and_leaves_no_file(thesis, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(formulas.RejectedFormulasError) as caught:
        formulas.PdfLatexRenderer(thesis, timeout=3, allow=[r"\def", r"\a"]).render_text(
            ["x", r"\def\a{\a}\a", "x"]
        )
    assert caught.value.reasons == {1: "over 3 s in TeX"}
    assert caught.value.images[2].any()
    assert not list(tmp_path.iterdir())


def test_formulas_cannot_run_commands(thesis, tmp_path):
    renderer = formulas.PdfLatexRenderer(thesis, allow=r"\immediate \write \the \pdfshellescape".split())
    setting, off = renderer.render_text(
        [rf"\immediate\write18{{touch {tmp_path}/ran}}\the\pdfshellescape", "0"]
    )
    assert torch.equal(setting, off)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "text",
    [
        *r"\input{x} \csname^^69nput \def\a{} x%y {x x} \begin{input} \end{document}".split(),
        *[
            r"\catcode",
            r"\\\input",
            "x^^5cinput",
            r"\begin {input}",
            "x\0",
            "{" * 201 + "}" * 201,
            "x" * 10_001,
        ],
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_what_is_not_on_the_allow_list_never_reaches_tex(thesis, text, monkeypatch):
    renderer = formulas.PdfLatexRenderer(thesis)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(formulas.RejectedFormulasError):
        renderer.render_text([text])
    with pytest.raises(st.RenderError, match="the template of 'mine' is refused"):
        formulas.PdfLatexRenderer(st.ArityGrammar([st.Symbol("mine", 0, text)]))


def test_templates_cannot_join_up_to_a_forbidden_command():
    grammar = st.ArityGrammar([st.Symbol("rest", 0, "put{x}"), st.Symbol("in", 1, r"\in#1")])
    with pytest.raises(formulas.RejectedFormulasError, match=r"\\input is not on the allow-list"):
        formulas.PdfLatexRenderer(grammar).render(torch.tensor([[1, 0]]))


def test_a_missing_program_says_what_to_install(thesis, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(st.RenderError, match="apt-get install texlive-latex-base"):
        formulas.PdfLatexRenderer(thesis)
    (tmp_path / "pdflatex").touch(mode=0o755)
    with pytest.raises(st.RenderError, match="apt-get install ghostscript"):
        formulas.PdfLatexRenderer(thesis)


@pytest.fixture(params=["installed", "current"])
def ghostscript(request, monkeypatch):
    """`CURRENT_GHOSTSCRIPT` names the folder of a newer build's `gs`."""
    if request.param == "current":
        if "CURRENT_GHOSTSCRIPT" not in os.environ and not os.environ.get("CI"):
            pytest.skip("needs CURRENT_GHOSTSCRIPT")
        monkeypatch.setenv("PATH", os.environ["CURRENT_GHOSTSCRIPT"], prepend=os.pathsep)


@pytest.mark.usefixtures("ghostscript")
def test_any_ghostscript_draws_the_glyphs_and_only_the_same_pixels_count_as_the_typesetters(
    thesis, typeset, tmp_path
):
    renderer, words = formulas.PdfLatexRenderer(thesis), thesis.pack(formulas.stand_in_trees(120))
    st.check(renderer)
    theirs, ours = renderer.render(words), typeset.render(words)
    assert (theirs.int() - ours).abs().max() < 100
    for number, ink in enumerate(theirs):
        renderer.picture(ink).save(tmp_path / f"{number}.png")
    st.load_images(tmp_path, follower := formulas.TypesetRenderer(thesis))
    assert follower.canvas.framing == ("soft" if differ(ours, theirs).any() else "box")


@pytest.mark.usefixtures("ghostscript")
def test_any_ghostscript_builds_fonts_that_draw_as_it_does(thesis, tmp_path):
    formulas.build_fonts(tmp_path / "fonts.npz", 90)
    words = thesis.pack(formulas.stand_in_trees(50))
    ours = formulas.TypesetRenderer(thesis, formulas.Canvas(), fonts=tmp_path / "fonts.npz").render(words)
    assert (ours.int() - formulas.PdfLatexRenderer(thesis).render(words)).abs().max() < 100
