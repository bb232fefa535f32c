"""Every code block in the docs runs, and so does every example."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import torch

from seqgan_trees import cli

from toys import needs_tex, torchrun

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_TEX = "data", "formulas"
BLOCK = re.compile(r"^```(.*)\n((?s:.*?))^```", re.MULTILINE)


def run_example(name, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


@contextmanager
def suppress_failed_training():
    """Cut down to two iterations, a run may learn nothing, and says so by its status."""
    try:
        yield
    except SystemExit as stop:
        assert stop.code == 3  # noqa: PT017


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "page",
    [pytest.param(page, id=page.name, marks=[needs_tex] * (page.stem in WITH_TEX)) for page in PAGES],
)
def test_the_code_in_the_docs_runs(page, pictures, tmp_path, monkeypatch):
    text, names = page.read_text(encoding="utf-8"), {}
    assert not re.search(r"\n\n {4}\S", BLOCK.sub("", text)), "an indented block would not be run"
    monkeypatch.chdir(tmp_path)
    shutil.copytree(pictures, "images")
    shutil.copy(ROOT / "docs/images/screenshot.png", tmp_path)
    Path("paper.tex").write_text(r"\[x \in \R\] \[y = \odd{x}\]")
    if "article.pdf" in text:
        article = r"\documentclass{article}\begin{document}\[E = mc^2\]\end{document}"
        subprocess.run(["pdflatex", "-jobname=article", article], check=True)
    for language, block in BLOCK.findall(text):
        block = re.sub(r"minutes([= ]+)\d+", r"iterations\g<1>2", block)
        if language == "python":
            exec(block, names)
        elif language == "sh":
            for line in block.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                if program == "torchrun":
                    result = torchrun(*arguments)
                    assert result.returncode == 0, result.stderr
                else:
                    assert program == "seqgan-trees"
                    with suppress_failed_training():
                        cli.main(arguments)
        else:
            assert language == "toml"
            Path("settings.toml").write_text(block, encoding="utf-8")


def test_the_readme_shows_the_true_reading_of_its_screenshot(capsys):
    cli.main(["read", "arxiv", str(ROOT / "docs/images/screenshot.png")])
    assert f"`{capsys.readouterr().out.strip()}`" in PAGES[0].read_text(encoding="utf-8")


def test_the_gardens_are_learned(tmp_path, capsys):
    run_example("custom_grammar.py", "--iterations", 19, "--minutes", 60, "--out", tmp_path)
    before, after = map(int, re.search(r"(\d+)% before, (\d+)% after", capsys.readouterr().out).groups())
    assert before < 10 < 60 < after


def test_the_cad_example_reads_shapes_of_its_primitives(tmp_path):
    boxes = {
        f"{y},{x}": np.pad(np.ones((16, 16), bool), [(y, 48 - y), (x, 48 - x)])
        for y in (0, 24, 48)
        for x in (0, 40)
    }
    pairs = list(combinations(boxes, 2))
    shapes, names, primitives = np.array([boxes[a] | boxes[b] for a, b in pairs]), [*boxes], [*boxes.values()]
    np.savez(tmp_path / "cad.npz", train=shapes[:12], val=shapes[12:], names=names, primitives=primitives)
    run_example("cad_shapes.py", tmp_path / "cad.npz", "--iterations", 6, "--out", tmp_path / "run")
    assert (tmp_path / "run/readings.txt").read_text().splitlines() == [f"+ {a} {b}" for a, b in pairs[12:]]


def test_the_examiner_reads_real_digits(tmp_path, capsys):
    run_example("digits.py", "--iterations", 3, "--out", tmp_path)
    assert float(re.search(r"reads (\S+)%", capsys.readouterr().out)[1]) >= 88


def test_the_oracle_is_the_lstm_that_its_file_describes(tmp_path):
    example, gates = (
        runpy.run_path(str(ROOT / "examples/seqgan_oracle.py")),
        ("input", "forget", "output", "cell"),
    )
    shapes = {"embedding": (7, 32), "W_logits": (32, 7), "b_logits": (7,)}
    shapes |= {f"{kind}_{gate}": (32,) if kind == "b" else (32, 32) for kind in "WUb" for gate in gates}
    weights = {name: torch.randn(shape) / 2 for name, shape in shapes.items()}
    np.savez(tmp_path / "oracle.npz", **weights)
    oracle = example["make_oracle"](tmp_path / "oracle.npz", None)
    word = oracle.words(1)
    nats, hidden, cell = 0, torch.zeros(32), torch.zeros(32)
    for previous, token in zip([0, *word[0]], word[0, :-1], strict=False):
        x = weights["embedding"][previous]
        i, f, o, c = (x @ weights[f"W_{g}"] + hidden @ weights[f"U_{g}"] + weights[f"b_{g}"] for g in gates)
        cell = f.sigmoid() * cell + i.sigmoid() * c.tanh()
        hidden = o.sigmoid() * cell.tanh()
        nats -= (hidden @ weights["W_logits"] + weights["b_logits"]).log_softmax(0)[token]
    assert example["surprise"](oracle, word) == pytest.approx(nats.item() / 20, rel=1e-3)


def test_the_oracle_example_prints_its_controls(capsys):
    run_example("seqgan_oracle.py", "--tokens", 10, "--minutes", 1e-6)
    rows = re.findall(r"\| (.+) \| (\d\S+) \| (\d\S+) \|", capsys.readouterr().out)
    figures = {name: (float(oracles), float(held_out)) for name, oracles, held_out in rows}
    assert list(figures)[-2:] == ["plus SeqGAN", "plus a constant reward"]
    assert min(figures, key=lambda name: figures[name][1]) == "the oracle itself"
    assert figures["plus a constant reward"] == pytest.approx(figures["maximum likelihood"], rel=0.03)
