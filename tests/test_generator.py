"""What a generator offers besides plain samples, against the enumerated trees of small grammars."""

import pickle
from collections import Counter

import pytest
import torch
from torch.utils.data import DataLoader

import seqgan_trees as st
from seqgan_trees import formulas
from seqgan_trees.runs import dataset

from mock_gpu import DEVICE, MockGPU
from toys import (
    ALGEBRA,
    BOXES,
    StripRenderer,
    all_trees,
    draw_boxes,
    opinionated_lstm,
    opinionated_policy,
    opinionated_transformer,
    written_by_masks,
)

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*use of fork")
FORKED = {"num_workers": 2, "multiprocessing_context": "fork"}  # these start at once, and see the patches


def generator_of(grammar, max_length, make_policy=opinionated_transformer):
    return st.TreeGenerator(make_policy(grammar), st.Sampler(grammar, max_length))


def names(tree):
    return {node.symbol.name for node in tree}


def fills(tree, partial):
    is_same = tree.symbol == partial.symbol and all(map(fills, tree.children, partial.children))
    return partial == st.HOLE or is_same


@pytest.mark.parametrize(
    ("grammar", "rules"),
    [
        (BOXES, {}),
        (ALGEBRA, {"temperature": 0.7}),
        (BOXES, {"max_length": 4, "forbid": ["dot", "frame"]}),
        (ALGEBRA, {"forbid": "y"}),
        (st.SequenceGrammar("abc"), {"max_length": 4, "forbid": ["b"]}),
    ],
)
def test_log_prob_sums_to_one_and_gives_the_frequencies_of_samples(grammar, rules):
    generator, trees = generator_of(grammar, 5, opinionated_lstm), all_trees(list(grammar.alphabet), 6)
    probabilities = generator.steered(**rules).log_prob(trees).exp()
    assert float(probabilities.sum()) == pytest.approx(1, abs=1e-5)
    allowed = written_by_masks(grammar, rules.get("max_length", 5))
    possible = {tree for tree in allowed if not names(tree) & {*rules.get("forbid", ())}}
    assert {tree for tree, chance in zip(trees, probabilities, strict=True) if chance > 0} == possible
    drawn = Counter(generator.sample(5000, seed=0, **rules))
    seen, expected = torch.tensor([drawn[tree] for tree in trees]), 5000 * probabilities
    assert drawn.keys() <= possible
    assert ((seen - expected).abs() < 4 * expected.sqrt() + 3).all()


def test_without_masks_log_prob_sums_to_one_over_finished_and_unfinished_trees():
    generator = st.TreeGenerator(opinionated_policy(ALGEBRA), st.Sampler(ALGEBRA, 3, constrained=False))
    trees = {*ALGEBRA.unpack(torch.cartesian_prod(*[torch.arange(6)] * 3)), ALGEBRA.decode([5, 0])}
    assert float(generator.log_prob(trees).exp().sum()) == pytest.approx(1, abs=1e-5)
    assert all(tree.is_complete for tree in generator.sample(50, forbid=["x"]))


def test_log_prob_takes_texts_and_nothing_but_refuses_a_lone_tree():
    generator, tree = generator_of(BOXES, 5), BOXES.parse("[dot]")
    assert generator.log_prob(["[dot]"]).equal(generator.log_prob([tree]))
    assert generator.log_prob([]).shape == (0,)
    with pytest.raises(st.ConfigError, match="a list of trees"):
        generator.log_prob(tree)


def test_the_masks_foresee_what_a_forbidden_symbol_makes_longer_or_impossible():
    grammar = st.TypedGrammar.from_lark("""
        start: "a" one -> a | "b" two -> b | "c" start start -> c | "end"
        one: "short" | "long" two two -> long
        two: "x" | "y"
    """)
    for forbid in (["short"], ["x", "y"], ["end", "short", "b"]):
        rules = generator_of(grammar, 9).steered(forbid=forbid).sampler.rules
        expected = {tree for tree in written_by_masks(grammar, 9) if not names(tree) & {*forbid}}
        assert {*written_by_masks(rules, 9)} == expected


@pytest.mark.parametrize(
    ("grammar", "rules", "message"),
    [
        (BOXES, {"forbid": ["dot", "ring"]}, "every tree of the grammar has a forbidden symbol"),
        (BOXES, {"forbid": ["frames"]}, "no symbol is named 'frames'.* did you mean frame"),
        (ALGEBRA, {"forbid": ["+"]}, "did you mean plus"),
        (ALGEBRA, {"max_length": 2}, "the smallest has 3 symbols"),
        (BOXES, {"max_length": 0}, "positive integer"),
        (BOXES, {"forbid": ["dot"], "partial": "(dot | ?)"}, "has 'dot' where the partial tree does"),
        (st.SequenceGrammar("ab", 2), {"forbid": ["a", "b"]}, "only forbidden symbols"),
    ],
)
def test_rules_that_cannot_be_kept_are_named(grammar, rules, message):
    with pytest.raises(st.SeqGANError, match=message):
        generator_of(grammar, 5).sample(3, **rules)


def test_a_partial_tree_is_filled_within_the_rules():
    trees = generator_of(BOXES, 9).sample(40, partial="(? | [?])", max_length=5, forbid=["dot"])
    assert set(map(BOXES.to_text, trees)) == {"(ring | [ring])", "([ring] | [ring])", "(ring | [[ring]])"}


@pytest.mark.parametrize(
    ("grammar", "text", "rules"),
    [
        (BOXES, "?", {}),
        (BOXES, "(? | [ring])", {}),
        (BOXES, "row(?, dot, ?)", {"forbid": ["frame"]}),
        (BOXES, "[dot]", {}),
        (ALGEBRA, "? + x = ?", {"temperature": 2.0}),
    ],
)
@pytest.mark.parametrize("count", [5, 1000])
def test_completions_are_the_likeliest_of_all_fillings(grammar, text, rules, count):
    generator, partial = generator_of(grammar, 7).steered(**rules), grammar.parse(text, holes=True)
    fillings = [tree for tree in written_by_masks(generator.sampler.rules, 7) if fills(tree, partial)]
    found, best = generator.complete(text, count), generator.log_prob(fillings).sort(descending=True).values
    assert len({*found} & {*fillings}) == len(found) == min(count, len(fillings))
    assert torch.allclose(generator.log_prob(found), best[:count], atol=1e-4)


def test_a_device_steers_scores_and_completes_as_the_cpu_does():
    generator = generator_of(ALGEBRA, 7).steered(forbid=["y"])
    trees, best = generator.sample(8, seed=0), generator.complete("x = ?", 3)
    nats = generator.log_prob(trees)
    with MockGPU():
        generator.policy.to(DEVICE)
        assert (generator.sample(8, seed=0), generator.complete("x = ?", 3)) == (trees, best)
        assert torch.allclose(generator.log_prob(trees), nats, atol=1e-4)


def test_a_dataset_has_the_same_examples_however_many_share_them(monkeypatch):
    monkeypatch.setattr(dataset, "CHUNK", 8)
    generator, renderer = generator_of(BOXES, 9), st.TreeRenderer(BOXES, draw_boxes)
    data = st.SampleDataset(generator, renderer, count=43, seed=0)
    alone = Counter(tree for _, tree in data)
    batches = list(DataLoader(data, 5, collate_fn=data.collate, **FORKED))
    assert Counter(tree for _, words in batches for tree in BOXES.unpack(words)) == alone
    assert all(pictures.equal(renderer.render(words)) for pictures, words in batches)
    assert alone.total() == 43

    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 2)
    shared = Counter()
    for rank in range(2):
        monkeypatch.setattr(torch.distributed, "get_rank", lambda rank=rank: rank)
        shared.update(tree for _, tree in st.SampleDataset(generator, renderer, count=43, seed=0))
    assert shared == alone


@pytest.mark.parametrize("seed", [0, None])
def test_no_worker_repeats_another_and_only_a_seed_repeats_a_pass(monkeypatch, seed):
    monkeypatch.setattr(dataset, "CHUNK", 8)
    grammar = st.SequenceGrammar(6, length=12)
    generator = st.TreeGenerator(st.SequencePolicy(7, hidden=4), st.Sampler(grammar, 13))
    loader = DataLoader(st.SampleDataset(generator, StripRenderer(grammar), seed=seed), None, **FORKED)
    first, second = ({tree for _, (_, tree) in zip(range(40), loader, strict=False)} for _ in range(2))
    assert (len(first), len(first | second)) == (40, 80 if seed is None else 40)


def test_a_dataset_that_has_been_used_can_be_sent_to_a_worker_that_is_not_forked():
    boxes = generator_of(BOXES, 9), st.TreeRenderer(BOXES, lambda tree: draw_boxes(tree))
    for parts in (boxes, [st.load("arxiv", device="cpu").steered(max_length=5, forbid=["x"])]):
        data = st.SampleDataset(*parts, count=3, seed=0)
        here, there = data.collate([*data]), data.collate([*pickle.loads(pickle.dumps(data))])
        assert all(map(torch.equal, here, there))


@pytest.mark.needs("pdflatex", "gs", "pdftoppm")
def test_printed_formulas_vary_and_show_their_trees(monkeypatch):
    monkeypatch.setattr(formulas.dataset, "PRINTED_TOGETHER", 4)
    generator = st.load("arxiv", device="cpu")
    data = formulas.PrintedDataset(generator.steered(max_length=7), count=8, seed=0)
    pictures, trees = zip(*data, strict=True)
    assert len({picture.shape for picture in pictures}) == len(trees) == 8
    guesses = [guess for guess, _ in generator.readings([255 - picture[0].numpy() for picture in pictures])]
    assert sum(map(st.Tree.__eq__, trees, guesses)) >= 4
