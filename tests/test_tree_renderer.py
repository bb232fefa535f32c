import os
import threading
import time

import numpy as np
import pytest
import torch
from PIL import Image

import seqgan_trees as st

from toys import BOXES, all_trees, draw_boxes

TREES = all_trees(list(BOXES.alphabet), 4)
WORDS = BOXES.pack(TREES)
INK = torch.stack([torch.tensor(np.array(draw_boxes(tree)))[None] for tree in TREES])


def painted(tree, ink, paper, mode="RGB"):
    return Image.composite(*(Image.new(mode, (36, 24), colour) for colour in (ink, paper)), draw_boxes(tree))


@pytest.fixture
def two_cores():
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(threads)


@pytest.mark.parametrize(
    "draw",
    [
        draw_boxes,
        lambda tree: draw_boxes(tree).convert("1"),
        lambda tree: draw_boxes(tree).convert("F").point(lambda level: level / 255),
        lambda tree: painted(tree, 0, 255, "L"),
        lambda tree: painted(tree, (0, 255), (0, 0), "LA"),
        lambda tree: painted(tree, (255, 255), (0, 0), "LA"),
        lambda tree: np.array(draw_boxes(tree)) > 0,
        lambda tree: np.array(draw_boxes(tree), int)[..., None],
        lambda tree: 1 - np.array(draw_boxes(tree)) / 255,
        lambda tree: torch.tensor(np.array(draw_boxes(tree)))[None],
    ],
)
def test_every_kind_of_grey_picture_gives_the_same_ink(draw):
    renderer = st.TreeRenderer(BOXES, draw)
    assert renderer.shape == (1, 24, 36)
    assert renderer.render(WORDS).equal(INK)


@pytest.mark.parametrize(
    ("ink", "paper", "expected"),
    [
        ("red", "black", (255, 0, 0)),
        ("red", "white", (0, 255, 255)),
        ("black", "navy", (0, 0, 128)),
        ("white", "ivory", (0, 0, 15)),
    ],
)
def test_colour_gets_a_background_of_zero_and_loses_nothing(ink, paper, expected, tmp_path):
    renderer = st.TreeRenderer(BOXES, lambda tree: painted(tree, ink, paper))
    images = renderer.render(WORDS)
    assert images.equal(INK // 255 * torch.tensor(expected, dtype=torch.uint8)[:, None, None])
    assert renderer.picture(images[-1]) == painted(TREES[-1], ink, paper)
    for index, tree in enumerate(TREES):
        painted(tree, ink, paper).quantize(method=Image.Quantize.MEDIANCUT).save(tmp_path / f"{index:03}.png")
    assert st.load_images(tmp_path, renderer)[:].equal(images)


def test_real_pictures_may_be_what_draw_returns():
    renderer = st.TreeRenderer(BOXES, lambda tree: painted(tree, 0, 255, "L"))
    pictures = [renderer.draw(tree) for tree in TREES]
    for real in (pictures, np.stack(pictures), TREES):
        assert st.Trainer(BOXES, renderer, real).real.sample.equal(INK)
    with pytest.raises(st.DataError, match=r"picture 1 .* 72x48 pixels, and the canvas 36x24"):
        st.Trainer(BOXES, renderer, [pictures[0], pictures[1].resize((72, 48))])


def test_equal_trees_are_drawn_once():
    drawn = []
    renderer = st.TreeRenderer(BOXES, lambda tree: drawn.append(tree) or draw_boxes(tree))
    renderer.render(WORDS).zero_()
    assert renderer.render(torch.cat([WORDS, WORDS.where(WORDS != st.PAD, 3)])).equal(INK.repeat(2, 1, 1, 1))
    assert sorted(map(str, drawn)) == sorted(map(str, TREES))
    assert renderer.render(WORDS[:0]).shape == (0, 1, 24, 36)


def test_a_slow_closure_is_spread_over_processes_and_its_errors_come_back(two_cores):
    home = os.getpid()

    def draw(tree):
        time.sleep(0.02)
        if tree.symbol.name == "row" and len(tree) > 9:
            raise ValueError("too wide")
        image = draw_boxes(tree)
        image.putpixel((0, 0), 255 * (os.getpid() != home))
        return image

    renderer, trees = st.TreeRenderer(BOXES, draw), all_trees(list(BOXES.alphabet), 8)
    for first in range(0, len(trees), 50):
        images = renderer.render(BOXES.pack(trees[first : first + 50]))
        if images[:, 0, 0, 0].all():
            break
    assert images[:, 0, 0, 0].all()
    assert images[..., 1:].equal(
        st.TreeRenderer(BOXES, draw_boxes).render(BOXES.pack(trees[first : first + 50]))[..., 1:]
    )
    with pytest.raises(st.RenderError, match=r"too wide.* for row\(frame"):
        renderer.render(torch.tensor([[4, *[2] * 7, 0, 0, last] for last in (0, 1)]))


def test_a_closure_that_cannot_be_sent_stays_here(two_cores):
    lock = threading.Lock()
    renderer = st.TreeRenderer(BOXES, lambda tree: lock and (time.sleep(0.05) or draw_boxes(tree)))
    with pytest.warns(UserWarning, match="runs on one core"):
        assert renderer.render(WORDS).equal(INK)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda tree: None, "no picture for dot: .* not NoneType"),
        (lambda tree: np.full((4, 4), 255.0), "must lie from 0 to 1"),
        (lambda tree: Image.new("L", (4, len(tree))), r"frame\(dot\) is of another size"),
        (lambda tree: Image.new("RGB" if tree.children else "L", (4, 4)), r"RGB for frame\(dot\), but grey"),
        (lambda tree: tree.children[0], "IndexError.* for dot"),
    ],
)
def test_a_faulty_function_is_named_with_its_tree(draw, message):
    with pytest.raises(st.RenderError, match=message):
        st.TreeRenderer(BOXES, draw).render(WORDS)
