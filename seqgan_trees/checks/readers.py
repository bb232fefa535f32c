"""The contract of a `Reader`."""

import copy
import io
from numbers import Real

import torch

from seqgan_trees.checks.probes import call, describe, random_words, require
from seqgan_trees.data import as_originals
from seqgan_trees.errors import ContractError, GrammarError
from seqgan_trees.grammar import Grammar, Tree, padded
from seqgan_trees.readers import Reader, ReaderTraining, Reading, ReadingTask
from seqgan_trees.renderers import Renderer
from seqgan_trees.runtime.state import decode, encode

COUNT, EFFORT = 6, 2


def check_reader(reader: Reader, grammar: Grammar, renderer: Renderer) -> None:
    words = random_words(grammar)[:COUNT]
    task, images = ReadingTask(grammar, renderer, words.shape[1], EFFORT), renderer.render(words)
    pictures = as_originals(images, renderer) if reader.reads_originals else images

    @torch.no_grad()
    def read(rows: list[int]) -> list[Tree | None]:
        readings = call("read", reader.eval().read, pictures[rows], task)
        is_list = isinstance(readings, list) and all(isinstance(reading, Reading) for reading in readings)
        require(is_list, f"read must return a list of st.Reading, not {describe(readings)} of anything else")
        require(len(readings) == len(rows), f"read must return a reading for each of {len(rows)} pictures")
        for tree, confidence in readings:
            is_share = isinstance(confidence, Real) and 0 <= float(confidence) <= 1
            require(is_share, f"a confidence must be a float from 0 to 1, not {confidence!r}")
            require(tree is None or _is_whole(tree, grammar), f"{tree!r} is no whole tree of the grammar")
        return [tree for tree, _ in readings]

    rows = list(range(COUNT))
    trees = read(rows)
    require(
        read(rows) == trees, "one picture gets different readings; in eval mode, use no chance and no state"
    )
    # A search may find other trees in another order, but not for most pictures.
    kept = sum(ours == theirs for ours, theirs in zip(read(rows[::-1])[::-1], trees, strict=True))
    require(2 * kept >= COUNT, "readings must come in the pictures' order, whatever their place in the batch")

    training = call("learn", copy.deepcopy(reader).learn, pictures, task)
    require(
        isinstance(training, ReaderTraining), f"learn must return a ReaderTraining, not {describe(training)}"
    )
    metrics = call("step", training.step, 0.0)
    is_dict = isinstance(metrics, dict) and all(isinstance(value, int | float) for value in metrics.values())
    require(is_dict, "step must return a dict of floats")
    found = call("words", training.words)
    require(len(found) == COUNT, "words must return a word for each picture, which may be empty")
    require(grammar.admits(padded([*filter(None, found)]), 10_000).all(), "words must return whole trees")
    resumed = reader.learn(pictures, task)
    call(
        "load_state_dict",
        resumed.load_state_dict,
        decode(io.BytesIO(call("state_dict", encode, training.state_dict()))),
    )
    require(resumed.words() == found, "a resumed training loses its readings; name what holds them in SAVED")


def _is_whole(tree: object, grammar: Grammar) -> bool:
    try:
        return isinstance(tree, Tree) and bool(grammar.admits(grammar.pack([tree]), len(tree)))
    except GrammarError as error:
        raise ContractError(f"a reading must be a tree of the grammar: {error}") from None
