"""Default settings on a domain whose pictures do not run from left to right."""

from collections import Counter

import pytest
import torch

import seqgan_trees as st
from seqgan_trees.grammar import padded
from seqgan_trees.readers.edits import TreeEdits
from seqgan_trees.readers.search import Evolution

from toys import ALGEBRA, BOXES, StripRenderer, draw_boxes, read, written_by_masks

TARGET = {
    "beside dot frame ring": 200,
    "frame row ring dot ring": 100,
    "beside frame beside dot ring ring": 60,
    "ring": 40,
}
TREES = [read(BOXES, word) for word in Counter(TARGET).elements()]


def test_defaults_learn_the_trees_and_their_frequencies_and_read_without_a_network(tmp_path):
    renderer = st.TreeRenderer(BOXES, draw_boxes)
    st.Trainer(BOXES, renderer, [draw_boxes(tree) for tree in TREES], out=tmp_path).fit(
        iterations=20, progress=False
    )
    generator = st.load(tmp_path)
    counts = Counter(generator.sample(2000, seed=0))
    counts.subtract(TREES * 5)
    assert sum(map(abs, counts.values())) / 2 / 2000 < 0.1
    assert isinstance(generator.reader, st.SearchReader)
    unseen = read(BOXES, "row frame dot ring dot")
    assert generator.read([draw_boxes(unseen)], renderer) == [unseen]


def test_search_sees_through_noise():
    renderer, trees = st.TreeRenderer(BOXES, draw_boxes), TREES[::20]
    noisy = renderer.render(BOXES.pack(trees)) + 30 * torch.randn(len(trees), *renderer.shape)
    search = Evolution(noisy.clamp(0, 255).byte(), st.ReadingTask(BOXES, renderer, 12))
    for _ in range(10):
        metrics = search.step(0)
    assert metrics["read_exactly"] == 0
    assert [BOXES.decode(word) for word in search.words()] == trees


@pytest.mark.parametrize(("unreadable", "has_network"), [(0, False), (1, True)])
def test_on_a_strip_a_network_takes_over_if_search_leaves_even_a_few_unread(unreadable, has_network):
    renderer = StripRenderer(BOXES)
    real = renderer.render(BOXES.pack([read(BOXES, "frame dot")] * 20))
    real[:unreadable] = 77
    trainer = st.Trainer(BOXES, renderer, real, config=st.Config(max_length=6, rounds=1))
    trainer.fit(iterations=4, progress=False)
    assert trainer.history[0]["read_exactly"] == 1 - unreadable / 20
    assert isinstance(trainer.generator.reader, st.StripReader) == has_network


def test_mutations_keep_to_the_sorts_and_reach_every_small_tree():
    edits, words = TreeEdits(ALGEBRA), [ALGEBRA.encode(ALGEBRA.parse("x = x"))]
    for _ in range(20_000):
        if len(word := edits.mutated(words[-1], words)) < 8:
            words.append(word)
    assert ALGEBRA.admits(padded(words), 7).all()
    assert set(ALGEBRA.unpack(padded(words))) >= set(written_by_masks(ALGEBRA, 5))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("beside row dot ring dot row dot frame dot dot", "row dot beside ring frame dot dot"),
        ("row frame dot frame ring frame ring", "frame row dot ring ring"),
        ("beside row dot ring dot frame ring", "row dot ring beside dot frame ring"),
    ],
    ids=["shared operands", "shared operator", "rotation"],
)
def test_one_mutation_often_regroups_a_tree_since_like_pictures_lie_that_way(before, after):
    edits, word = TreeEdits(BOXES), BOXES.encode(read(BOXES, before))
    children = [edits.mutated(word, [word]) for _ in range(20_000)]
    assert children.count(BOXES.encode(read(BOXES, after))) > 10


@pytest.mark.parametrize(
    ("rules", "side", "limit"),
    [
        ('start: x x\nx: "a" | "b" y\ny: "c"', 200, 5),
        ('start: "a" start | "b"', 8, 41),
        ('start: "a" start | "b"', 200, 150),
    ],
)
def test_the_length_limit_follows_from_the_grammar_and_the_canvas(rules, side, limit):
    grammar, blank = st.TypedGrammar.from_lark(rules), torch.zeros(1, side, side, dtype=torch.uint8)
    assert st.Trainer(grammar, st.TreeRenderer(grammar, lambda _: blank), [blank]).config.max_length == limit
