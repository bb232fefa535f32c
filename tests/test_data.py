"""Pictures as people have them."""

import io
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

import seqgan_trees as st
from seqgan_trees import formulas
from seqgan_trees.data.files import LARGEST_FILE
from seqgan_trees.readers.distances import mismatch
from seqgan_trees.training.critic_training import held_out_accuracy

from toys import BOXES, StripRenderer, needs_tex, poppler_pages, read


@pytest.fixture(scope="module")
def words(thesis):
    return thesis.pack(formulas.stand_in_trees(4))


@pytest.fixture(scope="module")
def drawn(typeset, words):
    return typeset.render(words)


@pytest.fixture
def renderer(thesis):
    return formulas.TypesetRenderer(thesis)


def grey(ink):
    return Image.fromarray(ink[0].numpy())


def in_alpha(alpha, colour=0):
    return Image.merge("RGBA", [Image.new("L", alpha.size, colour)] * 3 + [alpha])


def page_of(ink):
    """A picture in the thesis's format: 531x106, ink in the alpha channel, an equation number at the edge."""
    alpha = Image.new("L", (531, 106))
    alpha.paste(grey(ink), (99, 37))
    alpha.paste(255 * bool(ink.any()), (515, 48, 525, 58))
    return in_alpha(alpha)


@pytest.fixture
def papers(tmp_path, drawn):
    for name, ink in zip(("a/1.png", "a/2.PNG", "b/deep/1.png", "b/é.png"), drawn, strict=True):
        (tmp_path / "papers" / name).parent.mkdir(parents=True, exist_ok=True)
        page_of(ink).save(tmp_path / "papers" / name)
    (tmp_path / "papers/__MACOSX").mkdir()
    for name in ("a/abstract.txt", "a/._1.png", ".DS_Store", "__MACOSX/1.png"):
        (tmp_path / "papers" / name).write_text("A side file.")
    (tmp_path / "papers/a/1.tex").write_text("\ufeffx^2", encoding="utf-8")
    return tmp_path / "papers"


@pytest.mark.parametrize("packing", [None, "zip", "tar", "gztar", "xztar"])
def test_a_folder_and_its_archives_give_the_pixels_that_were_drawn(papers, renderer, drawn, packing):
    path = shutil.make_archive(str(papers), packing, papers) if packing else papers
    for real in (st.load_images(path, renderer), formulas.load_formulas(path, renderer)):
        assert torch.equal(torch.stack(list(real)), drawn)
        assert real.sources == ("x^2", "", "", "")
    assert renderer.canvas == formulas.Canvas()
    for index in (-1, slice(1, None, 2), [], [2, 0], torch.tensor([True, False, False, True])):
        assert real[index].equal(drawn[index])


FORMS = {
    **{
        f"{mode}.png": lambda ink, mode=mode: ImageOps.invert(ink).convert(mode)
        for mode in ("L", "RGB", "RGBA", "P")
    },
    "light.PNG": lambda ink: ink,
    "alpha.png": in_alpha,
    "white alpha.png": lambda ink: in_alpha(ink, 255),
    "16.png": lambda ink: Image.fromarray(257 * (255 - np.array(ink, np.uint16))),
    "16.tif": lambda ink: Image.fromarray(257 * np.array(ink, np.uint16)),
    "cmyk.TIFF": lambda ink: ImageOps.invert(ink).convert("CMYK"),
    "grey.bmp": ImageOps.invert,
    "grey.Gif": ImageOps.invert,
    "grey.webp": ImageOps.invert,
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("tight", [True, False])
def test_every_form_and_place_gives_the_same_ink_as_the_renderer(
    tmp_path, renderer, words, drawn, name, tight
):
    number = formulas.TypesetRenderer(grammar := st.ArityGrammar([st.Symbol("number", 0, "(2.1)")]))
    for index, ink in enumerate(map(grey, drawn)):
        page = Image.new("L", (700, 300))
        page.paste(grey(number.render(grammar.pack([grammar.decode([0])]))[0]), (490, 60 * index))
        page.paste(ink, (13 * index, 60 * index))
        FORMS[name](ink.crop(ink.getbbox()) if tight else page).save(
            tmp_path / f"{index} {name}", lossless=True
        )
    assert st.load_images(tmp_path, renderer)[:].equal(renderer.render(words))
    assert renderer.canvas.framing == "ink"
    assert (mismatch(renderer.render(words), drawn) < 0.001).all()


def test_jpeg_and_a_camera_s_rotation_change_little(tmp_path, renderer, drawn):
    exif = Image.Exif()
    exif[0x0112] = 6
    for index, ink in enumerate(drawn):
        grey(255 - ink).rotate(90, expand=True).save(tmp_path / f"{index}.JPG", quality=90, exif=exif)
    assert (mismatch(st.load_images(tmp_path, renderer)[:], drawn) < 0.1).all()


def test_one_summary_counts_and_names_what_is_left_out(papers, renderer, drawn):
    page_of(drawn[0] * 0).save(papers / "a/1.png")
    (papers / "cut.png").write_bytes((papers / "a/2.PNG").read_bytes()[:200])
    (papers / "empty.jpg").touch()
    Image.new("1", (10_000, 6000)).save(papers / "huge.png")
    in_alpha(grey(drawn[1]).resize((2000, 200))).save(papers / "wide.png")
    with pytest.warns(UserWarning, match="4 of the 8 pictures") as caught:
        real = st.load_images(papers, formulas.TypesetRenderer(renderer.grammar, formulas.Canvas()))
    [summary] = [str(warning.message) for warning in caught if "left out" in str(warning.message)]
    assert all(part in summary for part in ("1 blank: a/1.png", "2 broken: cut.png", "1 oversized: huge.png"))
    assert (len(real), real.sources, len(real.skipped)) == (4, (), 4)
    with pytest.warns(UserWarning, match="1 of the 4 pictures do not fit .* left out: wide.png"):
        trainer = st.Trainer(renderer.grammar, formulas.TypesetRenderer(renderer.grammar), real)
    assert trainer.real.examples[:].equal(drawn[1:])


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "holds no picture"),
        (lambda path: path.write_bytes(b"\x89PNG\r\n\x1a\n"), "no picture .* 1 broken: 1.png"),
        (lambda path: Image.new("L", (531, 106), 255).save(path), "no picture .* 1 blank: 1.png"),
        (lambda path: Image.new("I;16", (531, 106)).save(path), "1 blank"),
    ],
)
def test_unusable_data_says_why(tmp_path, renderer, write, message):
    write(tmp_path / "1.png")
    with pytest.raises(st.DataError, match=message):
        st.load_images(tmp_path, renderer)


def test_a_wrong_path_or_a_damaged_or_vast_archive_says_why(papers, tmp_path, renderer):
    assert st.load_images(papers / "a/1.png", renderer).names == ("1.png",)
    whole = {
        kind: Path(shutil.make_archive(str(papers), kind, papers)).read_bytes() for kind in ("zip", "gztar")
    }
    (tmp_path / "cut.zip").write_bytes(whole["zip"][:900])
    (tmp_path / "cut.tar.gz").write_bytes(whole["gztar"][:900])
    vast = tarfile.TarInfo("1.png")
    vast.size = LARGEST_FILE + 1
    (tmp_path / "vast.tar").write_bytes(vast.tobuf())
    with zipfile.ZipFile(content := io.BytesIO(), "w") as writer:
        writer.write(papers / "a/1.png", "1.png")
    (tmp_path / "flipped.zip").write_bytes(content.getvalue().replace(b"IDAT", b"oops"))
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w") as writer:
        for number in range(5):
            writer.writestr(f"{number}.png", b"")
            writer.infolist()[-1].file_size = LARGEST_FILE
    for name, message in {
        "bomb.zip": "unpacks to over 1,024 MB",
        "nowhere": "does not exist",
        "cut.zip": "is damaged",
        "cut.tar.gz": "is damaged",
        "vast.tar": "1.png in .* unpacks to over 256 MB",
        "flipped.zip": "1 broken: 1.png",
    }.items():
        with pytest.raises(st.DataError, match=message):
            st.load_images(tmp_path / name, renderer)


def test_any_renderer_gets_its_canvas_from_the_middle_or_around_the_ink(tmp_path, strips):
    ink = strips.render(BOXES.pack([read(BOXES, "row dot row ring dot frame ring frame frame ring")]))
    for index, corner in enumerate([(35, 44), (3, 70)]):
        page = Image.new("L", (100, 100))
        page.paste(grey(ink[0]), corner)
        ImageOps.invert(page).save(tmp_path / f"{index}.png")
    real = st.load_images(tmp_path, StripRenderer(BOXES))
    assert real[0].equal(ink[0])
    assert real[1].equal(ink[0].roll(1, 1))


def test_photographs_and_specks_do_not_change_how_the_others_are_framed(tmp_path, renderer, typeset):
    inks = formulas.stand_in_images(typeset, 30)[:]
    for index, ink in enumerate(inks):
        page = Image.new("L", (531, 106), 255)
        page.paste(grey(255 - ink), (99, 37))
        page.paste(150, (17 * index, 5, 17 * index + 2, 7))
        page.save(tmp_path / f"{index:02}.png")
    for index in range(3):
        photograph = Image.fromarray(torch.randint(256, (20, 30)).byte().numpy()).resize(
            (600, 400), Image.BICUBIC
        )
        photograph.save(tmp_path / f"photo {index}.jpg")
    assert st.load_images(tmp_path, renderer)[:30].equal(inks)
    assert renderer.canvas == formulas.Canvas()


@needs_tex
@pytest.mark.needs("pdftoppm")
@pytest.mark.parametrize(("dpi", "display", "count"), [(150, False, 400), (200, True, 40), (300, False, 40)])
def test_scale_and_style_are_found_in_another_rasterisers_pages(tmp_path, capsys, dpi, display, count):
    generator = st.load("arxiv")
    grammar, trees = generator.grammar, generator.sample(count, seed=0)
    poppler_pages(list(map(grammar.to_text, trees)), tmp_path, dpi, display)
    renderer = formulas.TypesetRenderer(grammar)
    real = st.load_images(tmp_path, renderer)
    assert f"at {dpi} dpi, in {('inline', 'display')[display]} style" in capsys.readouterr().err
    ours = renderer.render(grammar.pack(trees[int(name[5:-4]) - 1] for name in real.names))
    assert mismatch(real[:], ours).quantile(0.9) < 0.25 < mismatch(real[:], ours.roll(1, 0)).quantile(0.1)
    st.check(renderer)
    if count > 100:
        assert held_out_accuracy(ours, real[:]) < 0.62
        return
    fixed = formulas.TypesetRenderer(grammar, formulas.Canvas(64, 512))
    with pytest.warns(UserWarning, match="cannot resemble the pictures: its canvas"):
        st.Trainer(grammar, fixed, st.load_images(tmp_path, fixed))
    overruled = formulas.TypesetRenderer(grammar, display=not display, data_dpi=2 * dpi)
    assert st.load_images(tmp_path, overruled)[:].sum() < real[:].sum() / 2
    assert overruled.canvas.display != display


def test_later_pictures_disturb_neither_a_trainer_nor_earlier_ones(tmp_path, papers, renderer, drawn, words):
    first = st.load_images(papers, renderer)
    trainer = st.Trainer(renderer.grammar, renderer, first)
    grey(drawn[0]).crop(grey(drawn[0]).getbbox()).save(tmp_path / "tight.png")
    st.load_images(tmp_path / "tight.png", renderer)
    assert trainer.renderer.render(words).equal(drawn)
    with pytest.raises(st.DataError, match="a new one for each set"):
        st.Trainer(renderer.grammar, renderer, first)
