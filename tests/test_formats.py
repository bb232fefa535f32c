"""Runs that commit 5f7c80e saved in format 1, each stopped in the first iteration of a phase.

`expected.json` has what that commit sampled and read with each.
"""

import json
import tarfile
from pathlib import Path

import pytest

import seqgan_trees as st
from seqgan_trees import formulas

from toys import BOXES, StripRenderer, draw_boxes, random_trees

STOPPED = ["search-reading", "search-pretraining", "search-game", "network-pretraining"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    with tarfile.open(Path(__file__).parent / "runs" / "format-1-phases.tar.xz") as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("format-1"), filter="data")
    return folder


@pytest.mark.parametrize("name", STOPPED)
def test_a_released_run_samples_reads_and_resumes(saved, name):
    run, searches = saved / name, name.startswith("search")
    renderer = st.TreeRenderer(BOXES, draw_boxes) if searches else StripRenderer(BOXES)
    config = st.Config() if searches else st.Config(reader="network", max_length=6)
    real = renderer.render(BOXES.pack(random_trees(BOXES, 60, 6, seed=0)))
    expected = json.loads((run / "expected.json").read_text())
    history = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]

    st.export(run, run / "small")
    assert len(st.load(run / "small").read(real[:2], renderer)) == 2
    generator = st.load(run)
    assert list(map(str, generator.sample(20, 0))) == expected["samples"]
    assert [tree and str(tree) for tree in generator.read(real[:8], renderer)] == expected["readings"]

    trainer = st.Trainer(BOXES, renderer, real, out=run, resume=True, config=config)
    assert list(map(str, trainer.sample(20, 0))) == expected["samples"]
    trainer.fit(progress=False)
    assert (trainer.history[: len(history)], len(trainer.history)) == (history, 10)
    assert "reward" in trainer.history[-1]
    exact = [row["read_exactly"] for row in trainer.history if "read_exactly" in row]
    assert exact == sorted(exact), "the readings so far should be kept"
    assert json.loads((run / "run.json").read_text())["format"] == 2
    assert st.load(run).sample(20, 0) == trainer.sample(20, 0)
    assert type(st.load(run).reader) is (st.SearchReader if searches else st.StripReader)


@pytest.mark.filterwarnings("ignore:the run has learned nothing")
def test_a_run_of_a_smaller_grammar_reads_and_resumes_with_a_renderer_of_the_grown_one(tmp_path):
    def grammar_of(letters):
        return st.ArityGrammar([st.Symbol("plus", 2, "#1 + #2"), *(st.Symbol(name, 0) for name in letters)])

    def trainer(grammar):
        renderer, config = formulas.TypesetRenderer(grammar, formulas.Canvas()), st.Config(max_length=3)
        return st.Trainer(grammar, renderer, real, out=tmp_path, resume=True, config=config)

    old, grown = grammar_of("xy"), grammar_of("abyx")
    trees = [old.parse(text) for text in ("x", "y", "x + y", "y + y")] * 5
    real = formulas.TypesetRenderer(old, formulas.Canvas()).render(old.pack(trees))
    trainer(old).fit(iterations=2, progress=False)
    resumed = trainer(grown)
    assert (resumed.grammar.names, len(resumed.history)) == (old.names, 2)
    assert st.load(tmp_path).read(real[:4], formulas.TypesetRenderer(grown, formulas.Canvas())) == trees[:4]
