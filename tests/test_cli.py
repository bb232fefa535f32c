"""The command line's options, files and mistakes."""

import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image

import seqgan_trees as st
from seqgan_trees import cli, formulas
from seqgan_trees.cli import arguments
from seqgan_trees.data import FORMATS

from toys import BOXES, draw_boxes


def run(*words):
    cli.main(list(map(str, words)))


def test_help_imports_no_torch_and_knows_the_librarys_choices():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "seqgan_trees", "train", "--help"],
        capture_output=True,
        text=True,
    )
    assert "--resume" in done.stdout
    assert "seqgan_trees.cli" in done.stderr
    assert "torch" not in done.stderr
    assert (list(formulas.PRESETS), list(FORMATS)) == (arguments.PRESETS, arguments.TEXT_FORMATS)


def test_samples_and_formulas_export_as_the_same_pngs_with_a_manifest(tmp_path, capsys, monkeypatch):
    generator = st.load("arxiv")
    trees = generator.sample(12, seed=0, unique=True, partial="E = ?")
    options = "sample", "arxiv", "-n", 12, "--seed", 0, "--unique", "--partial", "E = ?"
    run(*options, "--format", "png", "--out", tmp_path / "sampled")
    run(*options)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(capsys.readouterr().out.encode())))
    run("render", "-", "--out", tmp_path / "rendered")
    rows = [json.loads(line) for line in (tmp_path / "sampled/manifest.jsonl").read_text().splitlines()]
    assert [row["text"] for row in rows] == [generator.grammar.to_text(tree) for tree in trees]
    assert {row["tree"]["symbol"] for row in rows} == {"equal"}
    sampled, rendered = (
        [255 - np.array(Image.open(tmp_path / name / row["file"])) for row in rows]
        for name in ("sampled", "rendered")
    )
    drawn = generator.renderer.render(generator.grammar.pack(trees))[:, 0].numpy()
    for ours, theirs in zip(sampled, drawn, strict=True):
        assert np.array_equal(ours, theirs) if ours.shape == theirs.shape else ours.sum() > theirs.sum()
    assert sum(map(np.array_equal, sampled, rendered)) > 6
    with pytest.raises(SystemExit, match="not an empty folder"):
        run(*options, "--format", "png", "--out", tmp_path / "sampled")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("batchsize = 3", "unknown setting 'batchsize'; did you mean 'batch_size'"),
        ("[config]\nrounds = 3", "unknown setting 'config'"),
        ('minutes = "5"', "minutes in .* must be a number"),
        ('warm_start = "false"', "warm_start must be true or false"),
        ("rounds = true", "rounds must be"),
        ('momentum = ["a", 1]', "momentum must be"),
        ("frequencies = 3", "frequencies must be"),
        ('preset = "thesis"', "must be one of thesis-1"),
        ("rounds: 3", "is not TOML"),
    ],
)
def test_a_faulty_settings_file_is_refused_in_one_line(tmp_path, pictures, settings, message):
    (tmp_path / "settings.toml").write_text(settings)
    with pytest.raises(SystemExit, match=rf"\Aseqgan-trees: .*{message}.*\Z"):
        run("train", pictures, "--out", tmp_path / "run", "--config", tmp_path / "settings.toml")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "line",
    [
        "",
        "sample",
        "sample arxiv -n x",
        "sample arxiv --format png",
        "sample arxiv --partial {",
        "sample arxiv -n -1",
        pytest.param(f"sample arxiv --format png --out x --partial ?{'+x' * 200}", id="too large a tree"),
        "render nowhere --out x",
        "train nowhere --out x",
        "read arxiv . --dpi 0",
        "export nowhere x",
    ],
)
def test_a_mistake_gets_one_line_and_a_status(line, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as stop:
        run(*line.split())
    printed = capsys.readouterr()
    assert stop.value.code
    assert len((printed.err or stop.value.code).splitlines()) == 1
    assert not printed.out
    assert not list(tmp_path.iterdir())


def test_render_cuts_nothing_off(tmp_path, arxiv):
    text = r"\frac{\frac{\frac{a}{b}}{c}}{\frac{d}{\frac{e}{f}}}" + "+x" * 40
    (tmp_path / "long.txt").write_text(text)
    run("render", tmp_path / "long.txt", "--out", tmp_path / "pngs")
    whole = formulas.TypesetRenderer(arxiv, formulas.Canvas(100, 1501)).render(
        arxiv.pack([arxiv.parse(text)])
    )
    assert (255 - np.array(Image.open(tmp_path / "pngs/1.png"))).sum() == pytest.approx(
        int(whole.sum()), rel=0.005
    )


@pytest.mark.parametrize("framing", ["box", "ink", "soft"])
def test_only_a_formula_that_would_be_cut_off_is_saved_larger(tmp_path, arxiv, framing):
    texts = "x+y", r"\frac{\frac{\frac{a}{b}}{c}}{\frac{d}{\frac{e}{f}}}", "x" + r"\qquad x" * 3
    trees, canvas = list(map(arxiv.parse, texts)), formulas.Canvas(20, 71, framing=framing)
    st.save_pictures(trees, arxiv, formulas.TypesetRenderer(arxiv, canvas), tmp_path)
    saved = [255 - np.array(Image.open(tmp_path / f"{number}.png")) for number in (1, 2, 3)]
    whole = formulas.TypesetRenderer(arxiv, formulas.Canvas(100, 701)).render(arxiv.pack(trees))
    assert [ink.shape == (20, 71) for ink in saved] == [True, False, False]
    assert [int(ink.sum()) for ink in saved] == pytest.approx(whole.sum((1, 2, 3)).tolist(), rel=0.02)


def test_a_formula_too_large_for_any_canvas_is_named(tmp_path):
    (tmp_path / "long.txt").write_text("x\ny" + "+x" * 400)
    with pytest.raises(SystemExit, match=r"too large to draw whole.*: y ?\+ ?x"):
        run("render", tmp_path / "long.txt", "--out", tmp_path / "pngs")
    assert not (tmp_path / "pngs").exists()


def test_a_stream_gives_the_samples_whatever_is_drawn_in_between(monkeypatch):
    monkeypatch.setattr("seqgan_trees.runs.generator.WORDS_AT_ONCE", 4)
    generator = st.load("arxiv")
    endless = generator.stream(10**7, seed=3)
    streamed = [(next(endless), torch.rand(1))[0] for _ in range(12)]
    assert streamed == generator.sample(12, seed=3)
    assert len(set(streamed)) == 12


def test_a_run_in_its_datas_folder_resumes_also_after_a_refused_call(tmp_path, pictures):
    data, out = shutil.copytree(pictures, tmp_path / "data"), tmp_path / "data/run"
    run("train", data, "--out", out, "--iterations", 1)
    with pytest.raises(SystemExit, match="positive minutes"):
        run("train", data, "--out", out, "--resume", "--minutes", 0)
    run("train", data, "--out", out, "--resume")
    assert json.loads((out / "run.json").read_text())["data"]["count"] == 40


@pytest.mark.parametrize("content", ['{"seed": 1}', "[1]", "no JSON"])
def test_a_strangers_command_file_is_kept(tmp_path, pictures, content):
    (tmp_path / "command.json").write_text(content)
    for resume in ([], ["--resume"]):
        with pytest.raises(SystemExit, match=r"command\.json that is no run's"):
            run("train", pictures, "--out", tmp_path, *resume)
    assert (tmp_path / "command.json").read_text() == content


def test_the_packages_run_exports(tmp_path):
    run("export", "arxiv", tmp_path / "copy")
    assert st.load(tmp_path / "copy").sample(3, 0) == st.load("arxiv").sample(3, 0)


DOMAIN = """
import seqgan_trees as st
from toys import BOXES as grammar, draw_boxes

def draw(tree):
    return draw_boxes(tree)

if __name__ == "__main__":
    raise SystemExit("only a script gets here")
"""


def test_every_command_takes_a_domain_and_a_run_never_starts_one(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "boxes.py").write_text(DOMAIN)
    texts, domain = ["[dot]", "(ring | dot)"], ("--domain", "boxes.py")
    (tmp_path / "data").mkdir()
    for number in range(40):
        draw_boxes(BOXES.parse(texts[number % 2])).save(f"data/{number:02}.png")
    (tmp_path / "quick.toml").write_text("max_length = 5\npretraining_share = 1")
    run("train", "data", "--out", "run", "--iterations", 12, "--config", "quick.toml", *domain)
    run("read", "run", "data", *domain)
    assert capsys.readouterr().out.splitlines() == texts * 20
    run("sample", "run", "--seed", 0)
    assert set(capsys.readouterr().out.splitlines()) == set(texts)
    for source in (["read", "run", "data", "--names"], ["sample", "run", "-n", 40, "--seed", 0]):
        run(*source, "--format", "json", *domain)
        (tmp_path / "trees.jsonl").write_text(capsys.readouterr().out)
        run("train", "trees.jsonl", "--out", source[0], "--iterations", 3, "--config", "quick.toml", *domain)
        assert st.load(source[0]).reader is None
        assert {*map(BOXES.to_text, st.load(source[0]).complete("?", 2))} == {*texts}
    run("sample", "run", "-n", 1, "--format", "png", "--out", "pngs", *domain)
    assert Image.open("pngs/1.png").size == (36, 24)
    run("evaluate", "run", "data", *domain)
    assert "novel            0.0" in capsys.readouterr().out
    for line in (["read", "run", "data"], ["train", "data", "--out", "run", "--resume"]):
        with pytest.raises(SystemExit, match="--domain"):
            run(*line)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1\n1 / 0", "line 2 of the domain .* raised ZeroDivisionError"),
        ("def", "raised SyntaxError"),
        ("grammar = 'start: x'", "must set grammar to a Grammar"),
        ("from toys import BOXES as grammar", r"must define draw\(tree\)"),
    ],
)
def test_a_faulty_domain_is_named(tmp_path, monkeypatch, code, message):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "domain.py").write_text(code)
    with pytest.raises(SystemExit, match=message):
        run("sample", "arxiv", "--domain", tmp_path / "domain.py")


def test_samples_are_steered_scored_and_completed_as_in_python(tmp_path, capsys):
    generator = st.load("arxiv").steered(max_length=9, forbid=["x", "2"])
    rules, trees = ("--max-length", 9, "--forbid", "x", "2"), generator.sample(6, seed=0)
    run("sample", "arxiv", "-n", 6, "--seed", 0, "--format", "json", *rules)
    (tmp_path / "trees.jsonl").write_text(printed := capsys.readouterr().out)
    assert list(map(generator.grammar.from_json, printed.splitlines())) == trees
    run("score", "arxiv", tmp_path / "trees.jsonl", *rules)
    scores = list(map(float, capsys.readouterr().out.split()))
    assert scores == pytest.approx(generator.log_prob(trees).tolist(), abs=1e-3)
    run("complete", "arxiv", "E = ?", "-n", 3, "--format", "tree", *rules)
    assert capsys.readouterr().out.splitlines() == list(map(str, generator.complete("E = ?", 3)))


@pytest.mark.filterwarnings("default")
def test_a_formula_that_does_not_parse_keeps_its_line_in_the_scores(tmp_path, capsys):
    (tmp_path / "list.txt").write_text("a + b\n\\nonsense\nx^2\n")
    run("score", "arxiv", tmp_path / "list.txt", "--texts")
    printed = capsys.readouterr()
    scores, texts = zip(*(line.split("\t") for line in printed.out.splitlines()), strict=True)
    assert texts == ("a + b", "\\nonsense", "x^2")
    assert [score == "-inf" for score in scores] == [False, True, False]
    assert "cannot express 1 of the 3 formulas, which score -inf. The first is in line 2" in printed.err
