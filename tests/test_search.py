"""Default settings on a domain whose pictures do not run from left to right."""

import random
from collections import Counter
from itertools import islice, product

import numpy as np
import pytest
import torch

import seqgan_trees as st
from seqgan_trees.grammar import padded
from seqgan_trees.readers.edits import TreeEdits
from seqgan_trees.readers.forms import Forms
from seqgan_trees.readers.parts import Gap, Parts
from seqgan_trees.readers.pixels import distances
from seqgan_trees.readers.search import Annealing
from seqgan_trees.readers.tidying import tidied
from seqgan_trees.training.maximum_likelihood import MaximumLikelihood, Recipe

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
    search = Annealing(noisy.clamp(0, 255).byte(), st.ReadingTask(BOXES, renderer, 12))
    for _ in range(10):
        metrics = search.step(0)
    assert metrics["read_exactly"] == 0
    assert [BOXES.decode(word) for word in search.words()] == trees


def readers_in_turn(grammar, renderer, trees, iterations):
    turns, config = [], st.Config(max_length=max(map(len, trees)), reading_share=1)
    callbacks = [lambda trainer, _: turns.append(type(trainer.generator.reader).__name__)]
    real = renderer.render(grammar.pack(trees))
    trainer = st.Trainer(grammar, renderer, real, config=config, callbacks=callbacks)
    trainer.fit(iterations=iterations, progress=False)
    return list(dict.fromkeys(turns))


def test_the_trial_ends_where_search_reads_everything():
    assert readers_in_turn(BOXES, StripRenderer(BOXES), TREES, 6) == ["SearchReader"]


def test_the_trial_keeps_the_strip_reader_for_a_line_of_glyphs_on_a_square_canvas():
    grammar = st.TypedGrammar.from_lark('start: GLYPH+\nGLYPH: "a".."p"')
    glyphs, chance = np.random.default_rng(0).random((16, 9, 6)) < 0.5, random.Random(0)

    def draw(tree):
        ids = (ord(letter) - ord("a") for letter in grammar.to_text(tree).replace(" ", ""))
        line = np.hstack([np.pad(glyphs[at, :, : 3 + at % 4], [(0, 0), (0, 1)]) for at in ids])
        return np.pad(line, [(15, 16), (1, 40)])[:, :40]

    trees = [grammar.parse("".join(chance.choices("abcdefghijklmnop", k=5))) for _ in range(800)]
    assert readers_in_turn(grammar, st.TreeRenderer(grammar, draw), trees, 10) == [
        "SearchReader",
        "StripReader",
    ]


def test_the_trial_goes_on_to_the_grid_reader_for_layers():
    task, chance = layers(), random.Random(0)
    discs = ("disc {} {} 6".format(*chance.choices(range(4, 32, 3), k=2)) for _ in range(4 * 500))
    trees = [task.grammar.parse("+ + + " + " ".join(islice(discs, 4))) for _ in range(500)]
    turns = readers_in_turn(task.grammar, task.renderer, trees, 10)
    assert turns == ["SearchReader", "StripReader", "GridReader"]


def test_a_better_form_of_one_word_carries_over_to_those_with_its_skeleton():
    grammar = layers().grammar
    old, new, like, unlike = (
        grammar.encode(grammar.parse(text))
        for text in (
            "- - disc 16 16 12 disc 10 10 2 disc 19 10 2",
            "- disc 16 16 12 + disc 10 10 2 disc 19 10 2",
            "- - disc 13 13 9 disc 7 13 2 disc 16 13 2",
            "+ - disc 13 13 9 disc 7 13 2 disc 16 13 2",
        )
    )
    found = Forms(TreeEdits(grammar)).analogies([(old, new)], {0: like, 1: unlike})
    assert found == {0: grammar.encode(grammar.parse("- disc 13 13 9 + disc 7 13 2 disc 16 13 2"))}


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


def layers():
    rules = """
        start: "+" start start -> union | "-" start start -> difference | "disc" N N R -> disc
        %declare N R
        %ignore " "
    """
    grammar = st.TypedGrammar.from_lark(rules, terminals={"N": range(4, 32, 3), "R": [2, 6, 9, 12]})
    ys, xs = np.ogrid[:32, :32]

    def draw(tree):
        if tree.symbol.name != "disc":
            return {"union": np.logical_or, "difference": np.greater}[tree.symbol.name](
                *map(draw, tree.children)
            )
        x, y, r = (child.value for child in tree.children)
        return (xs - x) ** 2 + (ys - y) ** 2 <= r * r

    return st.ReadingTask(grammar, st.TreeRenderer(grammar, draw), 20)


def test_two_probes_find_the_very_part_that_drawing_all_of_them_would():
    task = layers()
    grammar, render = task.grammar, lambda words: task.renderer.render(padded(words)).numpy()
    parts, chance = Parts(task, TreeEdits(grammar)), random.Random(0)
    assert parts
    word = grammar.encode(grammar.parse("+ - disc 16 16 12 disc 10 10 6 disc 25 25 6"))
    discs = [
        grammar.encode(grammar.parse(f"disc {x} {y} {r}"))
        for x in range(4, 32, 3)
        for y in range(4, 32, 3)
        for r in (2, 6, 9, 12)
    ]
    for at in (2, 6, 10):
        gap = Gap(word[:at], grammar.candidates(None), word[at + 4 :])
        target = (
            render([gap.filled(chance.choice(discs))]) ^ np.uint8(255) * (torch.rand(32, 32) < 0.1).numpy()
        )
        [[best, _]] = parts.fillings([gap], target, render)
        errors = (render([best, *map(gap.filled, discs)]) != target).sum((1, 2, 3))
        assert errors[0] == errors.min()


def test_a_small_missing_part_is_never_close():
    task = layers()
    whole, body = (
        task.grammar.encode(task.grammar.parse(text))
        for text in ("- disc 16 16 12 disc 13 13 2", "disc 16 16 12")
    )
    search = Annealing(task.renderer.render(padded([whole])), task)
    search.share([body])
    assert search.metrics() | {"search_distance": 0} == {
        "read_exactly": 0,
        "read_closely": 0,
        "read_roughly": 1,
        "search_distance": 0,
    }


def test_small_parts_are_found_and_like_pictures_settle_on_one_form():
    task = layers()
    texts = [
        f"- - disc 16 16 12 disc {16 + apart} {y} 2 disc {16 - apart} {y} 2"
        for apart in (3, 6)
        for y in (10, 13, 16, 19, 22)
    ]
    search = Annealing(task.renderer.render(task.grammar.pack(map(task.grammar.parse, texts))), task)
    for _ in range(12):
        search.step(0.5)
    forms = [
        f"- disc 16 16 12 + disc {16 - apart} {y} 2 disc {16 + apart} {y} 2"
        for apart in (3, 6)
        for y in (10, 13, 16, 19, 22)
    ]
    assert [task.grammar.to_text(task.grammar.decode(word)) for word in search.words()] == forms


def test_the_network_learns_from_search_to_read_pictures_that_it_has_not_seen():
    task, chance = layers(), random.Random(0)
    texts = sorted(
        {
            "+ disc {} 7 6 disc {} {} 2".format(
                *chance.choices(range(4, 32, 3), k=2), chance.choice((19, 22, 25))
            )
            for _ in range(400)
        }
    )
    chance.shuffle(texts)
    pictures = task.renderer.render(task.grammar.pack(map(task.grammar.parse, texts)))
    reader = st.GridReader(task.renderer.shape, task.grammar.values)
    st.check(reader, renderer=task.renderer)
    training = reader.learn(pictures[40:], task)
    for done in range(12):
        training.step(done / 12)
    guesses = task.renderer.render(reader.network.sample(pictures[:40], task.grammar, 20, 0.1))
    assert (guesses == pictures[:40]).flatten(1).all(1).sum() >= 25


def test_the_compiled_check_of_sorts_agrees_with_the_masks():
    words = torch.randint(len(ALGEBRA.alphabet), (50_000, 8), generator=torch.Generator().manual_seed(0))
    for max_length in (3, 6, 8):
        expected = st.Grammar.admits(ALGEBRA, words, max_length)
        assert expected.any()
        assert ALGEBRA.admits(words, max_length).equal(expected)


def test_one_mutation_often_adds_an_optional_part():
    grammar = st.TypedGrammar.from_lark('start: A [B] C\nA: "a" | "b"\nB: "m" | "n"\nC: "y" | "z"')
    word, donor, wanted = (grammar.encode(grammar.parse(text)) for text in ("ay", "bmz", "amy"))
    edits = TreeEdits(grammar)
    assert [edits.mutated(word, [donor]) for _ in range(5000)].count(wanted) > 50


def test_a_thin_line_that_just_misses_is_nearer_than_one_far_off():
    lines = np.zeros((3, 1, 64, 64), np.uint8)
    lines[range(3), 0, :, [20, 21, 50]] = 255
    _, (near, far) = distances(lines, np.array([0, 0]), lines, np.array([1, 2]))
    assert (near, far) == (0.5, 1)


def test_tidying_gives_trees_with_one_picture_one_form_and_changes_no_picture():
    task, forms = layers(), ("- {0} + {1} {2}", "- {0} + {2} {1}", "- - {0} {1} {2}", "- - {0} {2} {1}")
    texts = [
        form.format("disc 16 16 12", f"disc {left} {top} 2", f"disc {right} {bottom} 2")
        for left, right, top, bottom in product((10, 13), (19, 22), (10, 13, 16, 19), (10, 13, 16, 19))
        for form in forms
    ]
    words = [task.grammar.encode(task.grammar.parse(text)) for text in texts]
    *found, empty = tidied([*words, []], task)
    assert empty == []
    assert task.renderer.render(padded(found)).equal(task.renderer.render(padded(words)))
    assert len({*map(tuple, found[128:])}) == 128 // len(forms)  # the first ones showed which rules hold


@pytest.mark.parametrize(
    ("noise", "kinds", "expected"), [(0, 400, False), (0.1, 400, True), (0.1, 20, False)]
)
def test_readings_are_approximate_if_they_are_rough_and_of_many_kinds(noise, kinds, expected):
    task = layers()
    places = islice(product((7, 10, 13), range(10, 23, 3), (25, 28, 31), range(4, 32, 3)), kinds)
    texts = ["+ disc {} {} 9 disc {} {} 6".format(*place) for place in places]
    words = [task.grammar.encode(task.grammar.parse(text)) for text in texts * (400 // kinds)]
    pictures = task.renderer.render(padded(words))
    pictures ^= 255 * (torch.rand(pictures.shape) < noise).byte()
    assert Annealing(pictures, task, words).is_approximate == expected


def test_pretraining_with_noise_takes_that_much_off_each_frequency_and_counts_no_repeats():
    grammar = st.ArityGrammar([st.Symbol(name, 0) for name in "abc"])
    sampler, words = st.Sampler(grammar, 1), torch.tensor([0] * 40 + [1] * 22 + [2] * 2)[:, None]

    def learned(recipe):
        policy = st.LSTMPolicy(grammar.arities, hidden=16, dropout=0)
        fitting = MaximumLikelihood(policy, sampler, words, words[:0], recipe._replace(round_size=2048))
        fitting.held_out = words if recipe.repeats else words.unique()[:, None]
        for step in range(6):
            fitting.step(step / 6)
        return policy.eval().sequence_logits(words[:1])[0, 0].softmax(0).tolist()

    # The likeliest p has p + noise in proportion to the counts, where that leaves it above 0.
    assert learned(Recipe(noise=0.1)) == pytest.approx(
        [1.2 * 40 / 62 - 0.1, 1.2 * 22 / 62 - 0.1, 0], abs=0.015
    )
    assert learned(Recipe(repeats=False)) == pytest.approx([1 / 3] * 3, abs=0.015)
