"""Training a policy on a long list of formulas."""

import copy
import itertools
import json

import pytest
import torch

import seqgan_trees as st
from seqgan_trees import formulas
from seqgan_trees.cli import main
from seqgan_trees.formulas.treebank import read_treebank
from seqgan_trees.runtime.state import decode
from seqgan_trees.training import corpus_fitting
from seqgan_trees.training.corpus_fitting import CorpusFitting

from mock_gpu import DEVICE, MockGPU
from toys import BOXES, opinionated_transformer, random_trees


@pytest.fixture
def papers(tmp_path):
    """Each of 26 papers has its own letter."""
    texts = ["\n".join(f"{letter}_{n} = {n}" for n in range(3)) for letter in "abcdefghijklmnopqrstuvwxyz"]
    (path := tmp_path / "papers.txt").write_text("\n\n".join(texts) + "\n\\nonsense{\na_0 = 0\n")
    return path


def test_whole_papers_are_held_out_and_no_tree_comes_twice(papers, arxiv):
    training, held_out, listed = read_treebank(papers)
    ours, theirs = ([arxiv.to_text(tree) for tree in arxiv.unpack(words)] for words in (training, held_out))
    assert (listed, len(ours), len(theirs)) == (80, 75, 3)
    assert not {text[0] for text in ours} & {text[0] for text in theirs}


def test_the_command_parses_once_goes_on_and_leaves_a_run(papers, tmp_path, capsys, monkeypatch):
    run = tmp_path / "run"
    options = ["--out", str(run), "--hidden", "8", "--reader", "none", "--device", "cpu", "--minutes"]
    main(["train-policy", str(papers), *options, "0"])
    papers.write_text("x")
    with pytest.raises(st.RunError, match="its data was"):
        formulas.train_policy(papers, run, 1, reader=None)
    for passes in (1, 3):
        monkeypatch.setattr(corpus_fitting, "MOST_PASSES", passes)
        main(["train-policy", *options, "60"])
        assert decode(run / "policy-checkpoint.npz")["seen"] == 75 * passes
    first, second = (float(line.split()[0]) for line in capsys.readouterr().out.splitlines())
    generator, held_out = st.load(run, device="cpu"), decode(run / "treebank.npz")["held_out"].long()
    nats = -float(generator.sampler.log_likelihoods(generator.policy, held_out).mean())
    assert first > second == pytest.approx(nats, abs=0.01)
    assert json.loads((run / "run.json").read_text())["held_out_nats"] == pytest.approx(nats, abs=0.01)
    with pytest.raises(st.RunError, match="hidden was 8"):
        formulas.train_policy(None, run, 1, hidden=16, reader=None)


def test_each_pass_has_every_word_once_wherever_it_stopped(monkeypatch):
    monkeypatch.setattr(corpus_fitting, "CPU_BATCH", 10)
    words = BOXES.pack(dict.fromkeys(random_trees(BOXES, 200, 12, seed=0)))[:40]
    corpus = corpus_fitting._Corpus(words, torch.device("cpu"))
    batches = [*itertools.islice(corpus.shuffled(40), 1), *itertools.islice(corpus.shuffled(50), 3)]
    seen = [tree for batch in batches for group in batch for tree in BOXES.unpack(group)]
    assert sorted(map(str, seen)) == sorted(map(str, BOXES.unpack(words)))


def test_a_device_is_not_waited_for_at_each_step(monkeypatch):
    words, waits = BOXES.pack(random_trees(BOXES, 12, 9, seed=0)), []
    monkeypatch.setattr(corpus_fitting, "MOST_PASSES", 1)
    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", lambda *_: None)  # its C++ sees through the mock
    for size in (12, 4):
        monkeypatch.setattr(corpus_fitting, "GPU_BATCH", size)
        with MockGPU() as gpu:
            policy = st.TransformerPolicy(BOXES.arities, hidden=16, layers=1).to(DEVICE)
            fitting, before = CorpusFitting(policy, BOXES, words, words[:2]), gpu.waits
            fitting.train(1e6, 1e6)
            waits.append(gpu.waits - before)
        assert fitting.steps == 12 // size
    assert waits[0] == waits[1]


def test_a_trained_transformer_is_a_start_for_a_grown_grammar(tmp_path):
    grown = st.ArityGrammar([st.Symbol("cross", 0), *reversed(list(BOXES.alphabet))])
    start = st.TreeGenerator(opinionated_transformer(BOXES), st.Sampler(BOXES, 9))
    trees, config = [grown.parse("[cross]")] * 60, st.Config(pretraining_share=1)
    trainer = st.Trainer(grown, None, trees, start=start, config=config, out=tmp_path)
    before = copy.deepcopy(trainer.generator).sample(50, seed=0).count(trees[0])
    trainer.fit(iterations=40, progress=False)
    assert isinstance((saved := st.load(tmp_path)).policy, st.TransformerPolicy)
    assert before < 10 < 30 < saved.sample(50, seed=0).count(trees[0])


def test_a_canvas_that_comes_after_training_only_keeps_trees_off_its_edge():
    trees = [BOXES.parse("[" * depth + "dot" + "]" * depth) for depth in range(6)]
    words = BOXES.pack(trees)
    policy = st.TransformerPolicy(BOXES.arities, hidden=16, layers=1, dropout=0)
    CorpusFitting(policy, BOXES, words, words).train(0, 1)
    logits, before = policy.train().sequence_logits(words), copy.deepcopy(policy).eval()
    widths = torch.tensor([8 * len(tree) for tree in trees])
    policy.fit_canvas(words, 255 * (torch.arange(48) < widths[:, None, None, None]).byte())
    assert torch.allclose(policy.sequence_logits(words), logits, atol=1e-5)
    too_wide = [BOXES.parse("[" * 9 + "dot" + "]" * 9)]
    old, new = (st.TreeGenerator(one, st.Sampler(BOXES, 20)).log_prob(too_wide) for one in (before, policy))
    assert new < old - 3


def test_a_large_corpus_gets_a_transformer_unless_its_run_began_with_an_lstm(tmp_path, monkeypatch):
    trees = [BOXES.parse("[dot]")] * 30
    st.Trainer(BOXES, None, trees, out=tmp_path).fit(iterations=1, progress=False)
    monkeypatch.setattr("seqgan_trees.training.choices.LARGE_CORPUS", 30)
    assert type(st.Trainer(BOXES, None, trees).policy) is st.TransformerPolicy
    assert type(st.Trainer(BOXES, None, trees[1:]).policy) is st.LSTMPolicy
    assert type(st.Trainer(BOXES, None, trees, out=tmp_path, resume=True).policy) is st.LSTMPolicy
