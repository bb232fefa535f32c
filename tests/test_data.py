import shutil
import zipfile

import pytest
import torch
from PIL import Image, ImageOps

import seqgan_trees as st
from seqgan_trees import formulas


@pytest.fixture(scope="module")
def drawn(typeset):
    return formulas.stand_in_images(typeset, 3)[:]


def page_of(ink):
    """A picture in the thesis's format: 531x106, ink in the alpha channel, an equation number at the edge."""
    alpha = Image.new("L", (531, 106))
    alpha.paste(Image.fromarray(ink[0].numpy()), (99, 37))
    alpha.paste(255, (515, 48, 525, 58))
    return Image.merge("RGBA", [Image.new("L", alpha.size)] * 3 + [alpha])


@pytest.fixture
def papers(tmp_path, drawn):
    for name, ink in zip(("a/1.png", "a/2.PNG", "b/deep/1.png"), drawn, strict=True):
        (tmp_path / "papers" / name).parent.mkdir(parents=True, exist_ok=True)
        page_of(ink).save(tmp_path / "papers" / name)
    for name, text in {
        "a/1.tex": "\ufeffx^2",
        "a/abstract.txt": "Words.",
        "a/._1.png": "a side file",
    }.items():
        (tmp_path / "papers" / name).write_text(text, encoding="utf-8")
    return tmp_path / "papers"


def test_a_folder_and_its_zip_give_the_pixels_that_were_drawn(papers, typeset, drawn):
    for path in (papers, shutil.make_archive(str(papers), "zip", papers)):
        real = st.load_images(path, typeset)
        assert torch.equal(torch.stack(list(real)), drawn)
        assert real.sources == ("x^2", "", "")


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "LA", "P"])
def test_opaque_and_tightly_cut_pictures_give_the_same_ink(tmp_path, typeset, drawn, mode):
    ImageOps.invert(Image.fromarray(drawn[0, 0, :, 20:-20].numpy())).convert(mode).save(tmp_path / "1.png")
    assert torch.equal(st.load_images(tmp_path, typeset)[0], drawn[0])


def test_blank_pictures_are_named_and_left_out(papers, typeset, drawn):
    page_of(drawn[0] * 0).save(papers / "a/1.png")
    with pytest.warns(UserWarning, match=r"1 of the 3 pictures.*a/1.png"):
        real = st.load_images(papers, typeset)
    assert torch.equal(real[:], drawn[1:])
    assert real.sources == ()


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "holds no PNG file"),
        (lambda path: path.write_bytes(b"\x89PNG\r\n\x1a\n"), "1.png is not a readable PNG"),
        (lambda path: Image.new("L", (531, 106), 255).save(path), "no ink in their central 333x32"),
        (
            lambda path: Image.new("L", (531, 106), 0).save(path),
            "1.png .* has no white or transparent background",
        ),
        (lambda path: Image.new("I;16", (531, 106)).save(path), "1.png .* has 16 bits"),
    ],
)
def test_unusable_data_says_why(tmp_path, typeset, write, message):
    write(tmp_path / "1.png")
    with pytest.raises(st.DataError, match=message):
        st.load_images(tmp_path, typeset)


def test_a_wrong_path_or_damaged_zip_says_why(papers, tmp_path, typeset):
    with pytest.raises(st.DataError, match="does not exist"):
        st.load_images(tmp_path / "nowhere", typeset)
    with pytest.raises(st.DataError, match="neither a folder nor a zip"):
        st.load_images(next(papers.rglob("*.tex")), typeset)
    assert st.load_images(papers / "a/1.png", typeset).names == ("1.png",)
    archive = tmp_path / "damaged.zip"
    with zipfile.ZipFile(archive, "w") as writer:
        writer.write(papers / "a/1.png", "1.png")
    archive.write_bytes(archive.read_bytes().replace(b"IDAT", b"oops"))
    with pytest.raises(st.DataError, match=r"1.png is not a readable PNG"):
        st.load_images(archive, typeset)
