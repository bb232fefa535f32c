"""The package's reader, on pictures as people have them."""

import io
import json
from random import Random

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageOps

import seqgan_trees as st
from seqgan_trees import cli, formulas
from seqgan_trees.cli.arguments import MIN_CONFIDENCE
from seqgan_trees.formulas.recognition.calibration import are_alike
from seqgan_trees.formulas.recognition.printing import Press

from toys import needs_tex

TEXTS = [
    r"E = m c^{2}",
    r"\frac{\partial L}{\partial x_{i}} = \sum_{j = 1}^{n} w_{i j} y_{j}",
    r"P (A) \leq \int_{0}^{\infty} e^{- \lambda t} d t",
    r"\sqrt{a^{2} + b^{2}} \geq \max (a, b)",
]
needs_rasterisers = pytest.mark.needs("pdflatex", "gs", "pdftoppm")


@pytest.fixture(scope="module")
def generator():
    return st.load("arxiv", device="cpu")


def printed(texts, font="", dpi=150, rasteriser="poppler", display=True):
    inks = Press(font, 10, dpi, rasteriser).print([(text, display) for text in texts], Random(0))
    return [ImageOps.expand(Image.fromarray(255 - ink), 6, 255) for ink in inks.values()]


def typeset(grammar, trees):
    return formulas.TypesetRenderer(grammar, formulas.Canvas(150, 1500, 270, True)).pictures(
        grammar.pack(trees)
    )


def right(generator, pictures, texts):
    grammar = generator.grammar
    return [
        bool(tree) and are_alike(grammar, grammar.encode(tree), grammar.encode(grammar.parse(text)))
        for tree, text in zip(generator.read(pictures), texts, strict=True)
    ]


def as_jpeg(picture):
    picture.save(content := io.BytesIO(), "JPEG", quality=70)
    return Image.open(content)


def on_page(picture):
    page = Image.new("L", (1240, 1754), 255)
    page.paste(picture, (620 - picture.width // 2, 300))
    return page


@needs_rasterisers
@pytest.mark.parametrize(
    ("settings", "change"),
    [
        ({"dpi": 96}, ImageOps.invert),
        ({"dpi": 400, "rasteriser": "ghostscript", "display": False}, as_jpeg),
        ({"font": r"\usepackage{mathptmx}", "dpi": 200}, on_page),
        (
            {"font": r"\usepackage{mathpazo}", "dpi": 130},
            lambda picture: ImageOps.colorize(picture, "navy", "ivory"),
        ),
    ],
    ids=["dark", "inline JPEG", "Times on a page", "Palatino in colour"],
)
def test_other_fonts_scales_and_rasterisers_are_read(generator, settings, change):
    assert sum(right(generator, list(map(change, printed(TEXTS, **settings))), TEXTS)) >= len(TEXTS) - 1


def other_things(formula):
    disc, prose = Image.new("L", (80, 80), 255), Image.new("L", (400, 40), 255)
    ImageDraw.Draw(disc).ellipse((10, 10, 70, 70), 0)
    ImageDraw.Draw(prose).text((5, 5), "The quick brown fox jumps over it", 0, font_size=22)
    photograph = Image.fromarray(np.random.default_rng(0).integers(256, size=(12, 16, 3), dtype=np.uint8))
    return [disc, prose, photograph.resize((640, 480)), formula.rotate(180), Image.new("L", (50, 50))]


def test_a_reading_depends_on_no_other_picture_and_other_things_get_no_formula(generator):
    pictures = typeset(generator.grammar, map(generator.grammar.parse, TEXTS))
    pictures[1] = pictures[1].reduce(2)
    together = generator.readings([*pictures, *other_things(pictures[2])])
    for picture, (tree, confidence) in zip(pictures, together, strict=False):
        assert generator.readings([picture]) == [(tree, pytest.approx(confidence, abs=1e-3))]
    assert [confidence >= MIN_CONFIDENCE for _, confidence in together] == [True] * 4 + [False] * 5


@needs_tex
def test_a_glyph_that_the_grammar_lacks_is_not_passed_off_as_another(generator):
    known, *unknown = generator.readings(
        printed([r"a \in B", r"a \notin B", r"G \ltimes H = K"], rasteriser="ghostscript")
    )
    assert generator.grammar.to_text(known.tree) == r"a \in B"
    assert max(reading.confidence for reading in unknown) < MIN_CONFIDENCE < known.confidence


def test_read_leaves_a_line_empty_where_it_is_unsure_and_fails_if_all_are(arxiv, tmp_path, capsys):
    [formula] = typeset(arxiv, [arxiv.parse(TEXTS[0])])
    for name, picture in zip("123", [formula, *other_things(formula)], strict=False):
        picture.save(tmp_path / f"{name}.png")
    cli.main(["read", "arxiv", str(tmp_path)])
    out, err = capsys.readouterr()
    assert (out.splitlines(), "2 of the 3 pictures" in err) == ([TEXTS[0], "", ""], True)
    cli.main(["read", "arxiv", str(tmp_path), "--format", "json"])
    confidences = [json.loads(line)["confidence"] for line in capsys.readouterr().out.splitlines()]
    assert [confidence >= MIN_CONFIDENCE for confidence in confidences] == [True, False, False]
    with pytest.raises(SystemExit, match="nothing was read"):
        cli.main(["read", "arxiv", str(tmp_path / "2.png")])


@pytest.fixture(scope="module")
def crops(generator, tmp_path_factory):
    """Inequalities, which the package's policy seldom writes, at many scales."""
    folder, grammar, chance = tmp_path_factory.mktemp("crops"), generator.grammar, Random(0)
    trees = [
        grammar.parse(r"{}_{{{}}} \leq {} + {}".format(*chance.sample("abdfghkmnrt", 4))) for _ in range(60)
    ]
    for number, picture in enumerate(typeset(grammar, trees)):
        crop, zoom = picture.crop((550, 30, 950, 120)), chance.uniform(0.4, 1.2)
        crop.resize((round(400 * zoom), round(90 * zoom))).save(folder / f"{number}.png")
    return folder


def test_training_on_crops_teaches_the_policy_their_formulas(generator, crops, tmp_path):
    def share(run):
        return sum(tree.symbol.name == "leq" and len(tree) == 7 for tree in run.sample(200, seed=0)) / 200

    renderer = formulas.TypesetRenderer(generator.grammar)
    config = st.Config(pretraining_share=1)
    trainer = st.Trainer(
        generator.grammar, renderer, st.load_images(crops, renderer), start="arxiv", config=config
    )
    trainer.fit(iterations=60, progress=False)
    assert share(generator) < 0.02 < 0.6 < share(trainer.generator)
    assert not trainer.generator.reader.network.advance.weight.equal(generator.reader.network.advance.weight)


def test_a_run_that_stops_while_its_reader_is_tuned_ends_as_one_that_did_not(arxiv, crops, tmp_path):
    def trainer(name, *callbacks):
        real = st.load_images(crops, renderer := formulas.TypesetRenderer(arxiv))
        return st.Trainer(
            arxiv, renderer, real, start="arxiv", out=tmp_path / name, resume=True, callbacks=callbacks
        )

    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trainer("stopped", stop).fit(iterations=3, progress=False)
    runs = trainer("stopped"), trainer("whole")
    for run in runs:
        run.fit(iterations=3, progress=False)
    assert "reader_loss" in runs[0].history[1]
    assert runs[0].history == runs[1].history
    assert all(map(torch.equal, *(run.generator.reader.parameters() for run in runs)))


@needs_rasterisers
def test_the_readers_training_goes_on_from_a_run_and_makes_one(generator, tmp_path, capsys):
    texts = map(generator.grammar.to_text, generator.sample(200, seed=0))
    (tmp_path / "formulas.txt").write_text("\n".join(texts))
    formulas.train_reader(tmp_path / "formulas.txt", tmp_path / "run", 1e-6, start="arxiv", calibrating=50)
    assert "pictures: transcript" in capsys.readouterr().err
    run = st.load(tmp_path / "run", device="cpu")
    assert not run.reader.network.advance.weight.equal(generator.reader.network.advance.weight)
    assert run.readings(printed(TEXTS[:1]))[0].tree == run.grammar.parse(TEXTS[0])
