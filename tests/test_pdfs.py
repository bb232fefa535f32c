"""The displayed formulas of PDFs."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image

import seqgan_trees as st
from seqgan_trees import cli, formulas
from seqgan_trees.formulas.pdfs import document, place_of

from toys import needs_tex

pytestmark = needs_tex

PROSE = (
    r"Here is running text with $x_i = \frac{a}{b} + y^2$ in it, which goes on as papers do until it has "
    r"filled several lines of its column, so that both margins can be seen, and which refers to (1) as well. "
)
# Only what should be found is red, which the finder cannot see.
BODY = r"""
\section{On $E = mc^2$} PROSE PROSE
\begin{equation} \red{E = mc^2} \end{equation} PROSE
\[ \red{\sum_{i=1}^n \frac{x_i}{1 + \sqrt{y_i}}} \] PROSE

So \[ \red{\bigg\| \int_0^1 f(t) \, dt \bigg\| \le 1 \pmod 4} \] PROSE
\begin{align} \red{a} &\red{{}= b + c} \\ &\red{{}\le \frac{d}{2}} \tag{A.2b} \end{align} PROSE
\begin{itemize} \item $a + b = c$ \item $f(x) \le g(x)$ for all $x$ \end{itemize} PROSE
\begin{center}\begin{tabular}{cc}
  \hline $n = 1$ & $x^2 + 2 x y + y^2$ \\ $n = 2$ & $y^2$ \\ \hline
\end{tabular}\end{center}
\newpage PROSE PROSE
\begin{equation} \red{A = \begin{pmatrix} 1 & 2 \\ 3 & 4 \\ 5 & 6 \end{pmatrix}} \end{equation} PROSE
\[ \red{f(x) = \begin{cases} 0 & \text{if } x<0 \\ \underbrace{x + 1}_{y} & \text{else} \end{cases}} \] PROSE
""".replace("PROSE", PROSE)
ROWS = 7


def typeset(path, body=BODY, options="", package="amssymb"):
    path.with_suffix(".tex").write_text(
        rf"\documentclass[{options}]{{article}} \usepackage{{amsmath,color,{package}}}"
        rf"\def\red{{\textcolor{{red}}}} \begin{{document}} {body} \end{{document}}"
    )
    subprocess.run(["pdflatex", "-interaction=batchmode", path.stem], cwd=path.parent, check=True)
    return path


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    return typeset(tmp_path_factory.mktemp("paper") / "paper.pdf")


def assert_boxes_hold_just_the_red(path):
    places = [*map(place_of, formulas.open_formulas(path).names)]
    assert len(places) == ROWS
    for number, page in enumerate(pdfium.PdfDocument(path), 1):
        red, green, _ = np.asarray(page.render(2).to_pil().convert("RGB"), int).transpose(2, 0, 1)
        inside = np.zeros(red.shape, bool)
        for left, top, right, bottom in (place["box"] for place in places if place["page"] == number):
            inside[2 * top - 2 : 2 * bottom + 2, 2 * left - 2 : 2 * right + 2] = True
        assert not (red - green > 100)[~inside].any()
        assert not (red < 150)[inside].any()


@pytest.mark.parametrize(
    ("options", "package"),
    [("", "amssymb"), ("twocolumn", "mathptmx"), ("12pt,leqno", "mathpazo"), ("twocolumn,fleqn", "txfonts")],
)
def test_displays_are_found_whole_and_without_text_or_numbers(tmp_path, options, package):
    assert_boxes_hold_just_the_red(typeset(tmp_path / "paper.pdf", BODY, options, package))


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_pages_may_be_wrapped_and_turned(tmp_path, paper, turn):
    source, pdf = pdfium.PdfDocument(paper), pdfium.PdfDocument.new()
    for index, page in enumerate(source):
        form, matrix = source.page_as_xobject(index, pdf).as_pageobject(), pdfium.PdfMatrix().rotate(-turn)
        left, bottom, right, top = matrix.on_rect(*page.get_bbox())
        form.transform(matrix.translate(-left, -bottom))
        new = pdf.new_page(right - left, top - bottom)
        new.insert_obj(form)
        new.gen_content()
        new.set_rotation(turn)
    pdf.save(tmp_path / "turned.pdf")
    assert_boxes_hold_just_the_red(tmp_path / "turned.pdf")


def test_a_crop_has_one_scale_whatever_the_papers_font_size(tmp_path, paper):
    small, large = (
        formulas.open_formulas(path)[0] for path in (paper, typeset(tmp_path / "large.pdf", options="12pt"))
    )
    assert small.size == pytest.approx(large.size, abs=4)


def test_a_folder_or_an_archive_of_pdfs_is_training_data(tmp_path, paper, arxiv):
    (folder := tmp_path / "all").mkdir()
    for name in ("b.PDF", "2401.00001"):
        shutil.copy(paper, folder / name)
    (folder / "c.pdf").write_bytes(b"")
    for path in (folder, shutil.make_archive(str(folder), "zip", folder)):
        with pytest.warns(UserWarning, match="1 damaged: c.pdf"):
            real = formulas.load_formulas(path, renderer := formulas.TypesetRenderer(arxiv))
        assert [place_of(name)["file"] for name in real.names] == ["2401.00001"] * ROWS + ["b.PDF"] * ROWS
        assert [*real.skipped] == ["c.pdf"]
        assert real[0].shape == renderer.shape


def test_pdfs_beside_other_data_are_chosen_by_kind(tmp_path, paper, arxiv):
    assert formulas.load_formulas(paper.parent, formulas.TypesetRenderer(arxiv)).trees
    shutil.copy(paper, tmp_path)
    formulas.open_formulas(paper)[0].save(tmp_path / "one.png")
    with pytest.raises(st.DataError, match="--as pdfs"):
        formulas.open_formulas(tmp_path)
    assert len(formulas.open_formulas(tmp_path, kind="pdfs")) == ROWS
    assert formulas.open_formulas(tmp_path, kind="pictures").names == ("one.png",)


def test_read_names_each_formulas_page_and_box(paper, capsys):
    cli.main(["read", "arxiv", str(paper), "--min-confidence", "0", "--names", "--format", "json"])
    names, records = zip(*(line.split("\t") for line in capsys.readouterr().out.splitlines()), strict=True)
    assert names == formulas.open_formulas(paper).names
    for name, record in zip(names, map(json.loads, records), strict=True):
        assert name == f"{record['file']}#page={record['page']}&box={','.join(map(str, record['box']))}"


def scan(paper, path):
    pdfium.PdfDocument(paper)[0].render().to_pil().convert("L").save(path)


def scan_with_unseen_text(paper, path):
    pdfium.PdfDocument(paper)[0].render().to_pil().save(path.with_name("scan.png"))
    picture = r"\pdfximage{scan.png}\vbox to 0pt{\vss\rlap{\hskip-1.8in\pdfrefximage\pdflastximage}\vss}"
    typeset(path, rf"{picture} \pdfliteral direct{{3 Tr}} {PROSE * 3} \[a = b\]")


def encrypt(paper, path):
    options = "-q -sDEVICE=pdfwrite -sOwnerPassword=a -sUserPassword=b".split()
    subprocess.run(["gs", *options, "-o", path, paper], check=True)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (scan, "scanned"),
        (scan_with_unseen_text, "scanned"),
        (encrypt, "encrypted"),
        (lambda paper, path: path.write_bytes(paper.read_bytes()[:-2000]), "damaged"),
        (lambda paper, path: path.write_text("<html>Not found</html>"), "damaged"),
        (lambda paper, path: typeset(path, PROSE * 3), "without displayed formulas"),
    ],
)
def test_a_pdf_that_cannot_be_used_says_why(tmp_path, paper, make, message):
    make(paper, path := tmp_path / "bad.pdf")
    with pytest.raises(st.DataError, match=f"1 {message}: bad.pdf"):
        formulas.open_formulas(path)


def test_a_scanned_page_costs_only_itself(tmp_path, paper):
    Image.new("L", (600, 800), 200).save(tmp_path / "scan.pdf")
    pdf = pdfium.PdfDocument(tmp_path / "scan.pdf")
    pdf.import_pages(pdfium.PdfDocument(paper))
    pdf.save(tmp_path / "both.pdf")
    with pytest.warns(UserWarning, match="1 scanned: both.pdf#page=1"):
        assert len(formulas.open_formulas(tmp_path / "both.pdf")) == ROWS


@pytest.mark.parametrize(
    ("limit", "unit"), [("MOST_PAGES", "pages"), ("MOST_MARKS", "glyphs"), ("MOST_PIXELS", "pixels")]
)
def test_a_pdf_past_a_limit_is_refused(monkeypatch, paper, limit, unit):
    monkeypatch.setattr(document, limit, 1)
    with pytest.raises(st.DataError, match=f"oversized.* over 1 {unit}"):
        formulas.open_formulas(paper)


def test_pdfium_is_not_loaded_without_a_pdf(pictures):
    code = (
        "import sys, seqgan_trees.cli.commands as c; c.formulas.open_formulas(sys.argv[1]);"
        "sys.exit('pypdfium2' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, pictures], check=True)
