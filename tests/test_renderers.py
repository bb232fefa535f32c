"""One contract, for both renderers, with real TeX."""

import subprocess

import numpy as np
import pytest
import torch
from PIL import Image

import seqgan_trees as st
from seqgan_trees import formulas

from toys import differ, needs_tex, random_trees, read


@pytest.fixture(params=[formulas.TypesetRenderer, pytest.param(formulas.PdfLatexRenderer, marks=needs_tex)])
def kind(request):
    return request.param


def plainly_drawn(texts, folder):
    """The definition of the right pixels: a page and a PNG file for each formula."""
    pages = [
        rf"\shipout\vbox to25.6bp{{\vss\hbox to266.4bp{{\hss\hbox{{${text}$}}\hss}}\vss}}" for text in texts
    ]
    start = r"\documentclass{article}\usepackage{amsmath,amssymb}\hoffset-1in\voffset-1in\begin{document}"
    size = r"\pdfpagewidth266.4bp\pdfpageheight25.6bp"
    (folder / "plain.tex").write_text("\n".join([start, size, *pages, r"\end{document}"]))
    subprocess.run(["pdflatex", "-halt-on-error", "plain.tex"], cwd=folder, check=True, capture_output=True)
    subprocess.run(
        ["gs", "-q", "-sDEVICE=pngalpha", "-r90", "-o", "%04d.png", "plain.pdf"], cwd=folder, check=True
    )
    pictures = [Image.open(path).getchannel("A") for path in sorted(folder.glob("*.png"))]
    return torch.tensor(np.stack(pictures))[:, None]


@needs_tex
def test_pixels_are_those_of_plain_pdflatex_and_ghostscript(kind, thesis, tmp_path):
    trees = random_trees(thesis, 400, 30, seed=3)
    renderer = kind(thesis)
    images = renderer.render(thesis.pack(trees))
    assert (images.shape, images.dtype, renderer.shape) == ((400, 1, 32, 333), torch.uint8, (1, 32, 333))
    right = plainly_drawn(map(thesis.to_text, trees), tmp_path)
    assert not differ(images, right).any()
    assert (images != right).sum() <= (
        0 if kind is formulas.TypesetRenderer else right.count_nonzero() / 1000
    )


@needs_tex
def test_unfinished_words_are_drawn_with_empty_operands(kind, thesis, tmp_path):
    words = [
        word[:cut] for word in map(thesis.encode, random_trees(thesis, 100, 12, seed=4)) for cut in (1, 2, 5)
    ]
    trees = [*map(thesis.decode, words), read(thesis, "sum a b power"), read(thesis, "max_over a prime")]
    images = kind(thesis).render(thesis.pack(trees))
    assert not differ(images, plainly_drawn(map(thesis.to_text, trees), tmp_path)).any()


def test_a_picture_depends_on_its_tree_alone(kind, thesis):
    renderer, words = kind(thesis), torch.randint(90, 148, (150, 12))
    images, order = renderer.render(words), torch.randperm(150)
    assert torch.equal(renderer.render(thesis.pack(thesis.unpack(words[order]))), images[order])
    assert torch.equal(renderer.render(words[7:8].int()), images[7:8])


def test_nothing_gives_nothing(kind, thesis):
    assert kind(thesis).render(thesis.pack([])).shape == (0, 1, 32, 333)
    assert not kind(thesis).render(torch.full((2, 3), st.PAD)).any()


@pytest.mark.parametrize("stray", [148, -2, 2**40])
def test_ids_outside_the_alphabet_are_refused(kind, thesis, stray):
    with pytest.raises(st.GrammarError, match=f"id {stray}"):
        kind(thesis).render(torch.tensor([[100, stray]]))


def test_a_tree_larger_than_the_canvas_is_cut_off_and_spares_its_neighbours(kind, thesis):
    wide, tall, small = "plus x " * 60 + "x", "frac " * 12 + "sqrt x " * 13, "x"
    images = kind(thesis).render(
        thesis.pack(read(thesis, word) for word in (small, wide, small, tall, small))
    )
    assert images[1, 0, :, :10].any()
    assert images[1, 0, :, -10:].any()
    assert images[3, 0, :2].any()
    assert torch.equal(images[::2], images[:1].expand(3, -1, -1, -1))


@pytest.mark.parametrize(("leaf", "square"), [("x", "#1^2"), (r"\hat x", "{#1}^2")])
def test_a_double_superscript_is_an_error_that_names_the_row(kind, leaf, square):
    grammar = st.ArityGrammar([st.Symbol("x", 0, leaf), st.Symbol("square", 1, square)])
    with pytest.raises(st.RenderError, match=r"row 1.*[Dd]ouble superscript"):
        kind(grammar).render(torch.tensor([[1, 0, -1], [1, 1, 0]]))
