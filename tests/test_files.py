"""No picture and no formula vanishes, or is taken for something else, on its way in."""

import gzip
import io
import json
import tarfile

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

import seqgan_trees as st
from seqgan_trees import cli, formulas
from seqgan_trees.data import as_image_set
from seqgan_trees.formulas.lists import read_list
from seqgan_trees.readers.distances import mismatch

from toys import BOXES, draw_boxes, random_trees

TEXTS = ["E = m c^{2}", "f (x, y) \\leq 1", "\\alpha"]
PAPER = b"\\documentclass{article}\\begin{document}\\[a = b\\]\\[c = d\\]\\end{document}"


@pytest.fixture
def renderer(arxiv):
    return formulas.TypesetRenderer(arxiv, formulas.Canvas())


@pytest.fixture
def inks(arxiv, renderer):
    return renderer.render(arxiv.pack(map(arxiv.parse, TEXTS)))


@pytest.fixture
def pages(inks):
    return [Image.fromarray(255 - ink[0].numpy()) for ink in inks]


def tar_of(members, mode="w"):
    """`members` has bytes for a file, and a type and a target for a link."""
    with tarfile.open(fileobj=(content := io.BytesIO()), mode=mode) as tape:
        for name, member in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(member, bytes):
                info.size = len(member)
                tape.addfile(info, io.BytesIO(member))
            else:
                info.type, info.linkname = member
                tape.addfile(info)
    return content.getvalue()


def png(image):
    image.save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def test_each_page_of_a_tiff_is_a_picture(tmp_path, renderer, pages, inks):
    pages[0].save(tmp_path / "scan.tif", save_all=True, append_images=pages[1:])
    pages[0].save(tmp_path / "single.tif")
    real = st.load_images(tmp_path, renderer)
    assert (
        real.names
        == st.open_images(tmp_path).names
        == ("scan.tif#1", "scan.tif#2", "scan.tif#3", "single.tif")
    )
    assert real[:].equal(inks[[0, 1, 2, 0]])


def test_links_in_a_tar_file_are_pictures_and_lead_nowhere_else(tmp_path, renderer, pages, inks):
    pages[2].save(tmp_path / "outside.png")
    members = {
        "a/0.png": (tarfile.SYMTYPE, "../b/2.png"),
        "a/1.png": png(pages[0]),
        "b/2.png": png(pages[1]),
        "b/3.png": (tarfile.LNKTYPE, "a/1.png"),
        "b/4.png": (tarfile.SYMTYPE, "4.png"),
        "b/5.png": (tarfile.SYMTYPE, str(tmp_path / "outside.png")),
    }
    (tmp_path / "all.tgz").write_bytes(tar_of(members, "w:gz"))
    with pytest.warns(UserWarning, match="2 broken: b/4.png .it is a link to no file"):
        assert st.load_images(tmp_path / "all.tgz", renderer)[:].equal(inks[[1, 0, 1, 0]])


def test_lab_colour_and_the_transparency_of_sixteen_bits_are_kept(tmp_path, renderer, pages, inks):
    pages[0].convert("RGB").convert("LAB").save(tmp_path / "1.tif")
    levels = 257 * np.array(pages[0], np.uint16)
    levels[levels == 65535] = 1  # nearly black, were it not clear
    Image.fromarray(levels).save(tmp_path / "2.png", transparency=1)
    real = st.load_images(tmp_path, formulas.TypesetRenderer(renderer.grammar, renderer.canvas, data_dpi=90))
    assert len(real) == 2
    assert (mismatch(real[:], inks[[0, 0]]) < 0.02).all()


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_negatives_are_inverted_also_where_the_smallest_tree_draws_nothing(mode):
    def draw(tree):
        return (draw_boxes(tree) if len(tree) > 1 else Image.new("L", (36, 24))).convert(mode)

    renderer, trees = st.TreeRenderer(BOXES, draw), random_trees(BOXES, 30, 6, seed=0)
    negatives = [ImageOps.invert(draw(tree)) for tree in trees]
    assert as_image_set(negatives, renderer, BOXES)[:].equal(renderer.render(BOXES.pack(trees)))


def test_colours_on_another_background_are_refused():
    renderer = st.TreeRenderer(BOXES, lambda tree: draw_boxes(tree).convert("RGB"))
    red = ImageOps.colorize(draw_boxes(BOXES.decode([0])), "white", "red")
    with pytest.raises(st.DataError, match="inverting them would change their colours"):
        as_image_set([red], renderer, BOXES)


def test_tiles_that_cover_the_canvas_are_no_negatives():
    grammar = st.ArityGrammar([st.Symbol("black", 0), st.Symbol("white", 0), st.Symbol("grey", 0)])
    levels = {"black": 0, "white": 255, "grey": 99}
    renderer = st.TreeRenderer(grammar, lambda tree: Image.new("L", (8, 8), levels[tree.symbol.name]))
    white = renderer.render(torch.tensor([[1]]))
    for real in ([Image.new("L", (8, 8), 255)], white):
        assert as_image_set(real, renderer, grammar)[:].equal(white)


@pytest.mark.parametrize("form", ["PIL", "arrays", "stacked", "tensors"])
def test_an_image_set_takes_pictures_on_white_in_any_form(arxiv, renderer, pages, inks, form):
    images = {
        "PIL": pages,
        "arrays": list(map(np.array, pages)),
        "stacked": 255 - inks,
        "tensors": [*255 - inks],
    }
    trainer = st.Trainer(arxiv, renderer, st.ImageSet(images[form], TEXTS))
    assert trainer.real.examples[:].equal(inks)
    assert [arxiv.decode(word) for word in trainer.real.words.values()] == list(map(arxiv.parse, TEXTS))


def test_a_folder_that_could_be_pictures_or_papers_asks_which(tmp_path, renderer, pages):
    for number in range(40):
        pages[0].save(tmp_path / f"{number}.png")
    (tmp_path / "overview.tex").write_bytes(PAPER)
    with pytest.raises(st.DataError, match=r"pictures \(40\) and formulas in LaTeX \(2\).*--as pictures"):
        formulas.load_formulas(tmp_path, renderer)
    assert [
        len(formulas.load_formulas(tmp_path, renderer, kind=kind)) for kind in ("pictures", "papers")
    ] == [40, 2]
    (tmp_path / "overview.tex").write_text(r"\documentclass{article}\begin{document}No maths.\end{document}")
    assert len(formulas.load_formulas(tmp_path, renderer)) == 40


def test_a_logo_does_not_take_the_place_of_a_paper(tmp_path, renderer, pages):
    pages[0].save(tmp_path / "logo.png")
    (tmp_path / "paper.tar.gz").write_bytes(tar_of({"main.tex": PAPER}, "w:gz"))
    assert formulas.load_formulas(tmp_path, renderer).sources == ("a = b", "c = d")


ARXIV = {
    "2401.00001": gzip.compress(PAPER),
    "hep-th9901001": gzip.compress(b"\\input harvmac\n$$a = b$$ $$c = d$$\n\\bye"),
    "2401.00002.tar.gz": gzip.compress(PAPER),
    "2401.00003v2": tar_of({"main.tex": PAPER, "figure.eps.gz": gzip.compress(b"%!PS a = b")}, "w:gz"),
    "2401.00004": PAPER,
    "arXiv_src_2401_001.tar": tar_of(
        {
            "2401/2401.00005.gz": gzip.compress(PAPER.replace(rb"\[c = d\]", b"")),
            "2401/2401.00006.gz": tar_of({"main.tex": PAPER.replace(rb"\[a = b\]", b"")}, "w:gz"),
            "2401/2401.00007.pdf": b"%PDF-1.5",
        }
    ),
}


@pytest.mark.parametrize("name", ARXIV)
def test_whatever_arxiv_serves_is_a_paper_alone_and_in_a_folder(tmp_path, renderer, name):
    (tmp_path / name).write_bytes(ARXIV[name])
    (tmp_path / "README").write_text("Papers - from arXiv.")
    for path in (tmp_path / name, tmp_path):
        assert formulas.load_formulas(path, renderer).sources == ("a = b", "c = d")


LINES = "\n".join(TEXTS)
LISTS = {
    "list.txt.gz": gzip.compress(LINES.encode()),
    "list.tex": LINES.encode(),
    "list.tex.gz": gzip.compress(LINES.encode()),
    "wrapped.tex": LINES.replace(" = ", " =\n").replace(" \\leq", "\n\\leq").encode(),
    "no suffix": LINES.encode(),
    "notepad.txt": LINES.replace("\n", "\r\n").encode("utf-16"),
    "names.txt": f"1.png\t{TEXTS[0]}\n2.png\t\na b/3.JPG\t{TEXTS[1]}\nscan.tif#2\t{TEXTS[2]}\n".encode(),
    "table.csv": "\n".join(["file,LaTeX", *(f'{at}.png,"{text}"' for at, text in enumerate(TEXTS))]).encode(),
    "excel.csv": "\r\n".join(["formula;id", *(f"{text};1" for text in TEXTS), ";"]).encode("utf-8-sig"),
    "column.csv": f"latex\n{LINES}".encode(),
    "rows.jsonl": "\n".join(json.dumps({"id": 1, "formula": text}) for text in TEXTS).encode(),
    "all.json": json.dumps(TEXTS, indent=1).encode(),
}


@pytest.mark.parametrize("name", LISTS)
def test_a_list_in_any_form_gives_its_formulas(tmp_path, arxiv, renderer, name):
    (tmp_path / name).write_bytes(LISTS[name])
    assert formulas.load_formulas(tmp_path / name, renderer).trees == tuple(map(arxiv.parse, TEXTS))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"1,x+y\n2,z", "first row must call a column latex or formula"),
        ("a.csv", b"id,latex\n1,f(x,y)", "line 2 .* more cells than the heading"),
        ("a.jsonl", b'{"maths": "x"}', "line 1 .* no text under the key latex"),
        ("a.jsonl", b'{"latex": "x"}\n{"latex": ', "line 2 .* is no JSON"),
        ("a.txt", "x = \xe9".encode("latin-1"), "is not text in UTF-8 or UTF-16"),
        ("a.txt.gz", gzip.compress(LINES.encode())[:-9], "is damaged"),
        ("2401.00001", b"%PDF-1.5", "1 damaged"),
    ],
)
def test_a_list_that_cannot_be_read_names_the_cause(tmp_path, renderer, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(st.DataError, match=message):
        formulas.load_formulas(tmp_path / name, renderer)


@pytest.mark.parametrize("form", ["latex", "tree", "json"])
def test_what_the_commands_print_loads_back(tmp_path, arxiv, renderer, pages, capsys, form):
    def printed(*arguments):
        cli.main([*map(str, arguments), "--format", form])
        (tmp_path / "out.txt").write_text(capsys.readouterr().out, encoding="utf-8")
        return formulas.load_formulas(tmp_path / "out.txt", renderer).trees

    samples, found = st.load("arxiv").sample(20, seed=0), printed("sample", "arxiv", "-n", 20, "--seed", 0)
    assert len(found) == 20
    assert (
        found == tuple(samples)
        if form != "latex"
        else found == tuple(arxiv.parse(arxiv.to_text(t)) for t in samples)
    )
    pages[0].save(tmp_path / "1.png")
    Image.new("L", (99, 99)).save(tmp_path / "2.png")
    assert printed("read", "arxiv", tmp_path, "--names", "--min-confidence", 0) == (arxiv.parse(TEXTS[0]),)


def test_a_manifest_lists_its_trees(tmp_path, arxiv, renderer):
    st.save_pictures(trees := st.load("arxiv").sample(5, seed=0), arxiv, renderer, tmp_path)
    assert [tree for _, tree in read_list(tmp_path / "manifest.jsonl", arxiv)] == trees
