"""Time the arXiv grammar and `TreeRenderer`, and print their tables of docs/speed.md.

REFERENCE is the baseline, as for run.py.
"""

import argparse
from functools import partial
from pathlib import Path

from PIL import Image, ImageFilter

import seqgan_trees as st
from seqgan_trees import formulas

from domains import DOMAINS, twigs
from workloads import different_words, import_file, row, seconds, table


def real_formulas(reference) -> None:
    generator = st.load("arxiv")
    grammar, trees = generator.grammar, generator.sample(4000, seed=0)
    renderer, words, lines = (
        formulas.TypesetRenderer(grammar),
        grammar.pack(trees),
        list(map(grammar.to_text, trees)),
    )
    images = renderer.render(words)
    baseline = 4000 / seconds(partial(reference, lines), repeats=1)
    table("`arxiv_grammar()`", "formulas", "a second", "times the baseline's drawing")
    row("baseline", "4,000", f"{baseline:,.0f}", 1)
    for name, count, work in [
        ("`render`", 4000, lambda n: renderer.render(words[:n])),
        ("`sample`", 4000, generator.sample),
        ("`sample`, `unique=True`", 4000, partial(generator.sample, unique=True)),
        ('`sample`, `partial="E = ?"`', 200, partial(generator.sample, partial="E = ?")),
        ("`parse`", 1000, lambda n: list(map(grammar.parse, lines[:n]))),
        ("`read`", 200, lambda n: generator.read(images[:n], renderer)),
    ]:
        work(10)
        rate = count / seconds(partial(work, count), repeats=1)
        row(name, f"{count:,}", f"{rate:,.0f}", f"{rate / baseline:.2f}")


def drawing_functions() -> None:
    def slow(tree: st.Tree) -> Image.Image:
        return twigs(tree).resize((512, 512)).filter(ImageFilter.GaussianBlur(4)).reduce(8)

    table("`TreeRenderer`", "trees", "a second", "times a plain loop over the function")
    grammar = DOMAINS["twigs, 64x64"][0]
    for name, draw, count in (("a quick function", twigs, 5000), ("a slow one", slow, 2000)):
        first, second = different_words(grammar, 2 * count, 12).split(count)
        plain = seconds(partial(list, map(draw, grammar.unpack(first))), repeats=1)
        renderer = st.TreeRenderer(grammar, draw)
        for call, words in (("first call", first), ("second call", second), ("trees drawn before", second)):
            took = seconds(partial(renderer.render, words), repeats=1)
            row(f"{name}, {call}", f"{count:,}", f"{count / took:,.0f}", f"{plain / took:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, metavar="REFERENCE")
    real_formulas(import_file(parser.parse_args().reference).render)
    drawing_functions()
