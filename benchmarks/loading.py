"""Measure how pictures are loaded, and print the tables of docs/data.md."""

import argparse
import tempfile
import zipfile
from itertools import cycle
from pathlib import Path

import seqgan_trees as st
from seqgan_trees import formulas
from seqgan_trees.training.critic_training import held_out_accuracy

from timing import import_file, row, table, whole_process

LOAD = """
import sys, seqgan_trees as st
from seqgan_trees import formulas
st.load_images(sys.argv[1], formulas.TypesetRenderer(formulas.arxiv_grammar()))
"""


def rasterisers(options: argparse.Namespace) -> None:
    """The same formulas from pdftoppm and from the renderer, before a fresh critic."""
    pages = import_file(Path(__file__).parents[1] / "tests" / "toys.py").poppler_pages
    generator = st.load("arxiv")
    grammar, trees = generator.grammar, generator.sample(options.count, seed=1)
    table("drawn at", "style", "style found", "pictures", "critic's held-out accuracy")
    for dpi, display in ((150, False), (200, True), (300, False)):
        renderer = formulas.TypesetRenderer(grammar)
        with tempfile.TemporaryDirectory() as folder:
            pages(list(map(grammar.to_text, trees)), Path(folder), dpi, display)
            real = st.load_images(folder, renderer)
        words = grammar.pack(trees[int(name[5:-4]) - 1] for name in real.names)
        accuracy = held_out_accuracy(renderer.render(words), real[:])
        row(
            f"{dpi} dpi",
            ("inline", "display")[display],
            renderer.canvas.style,
            f"{len(real):,}",
            f"{accuracy:.3f}",
        )


def growth(options: argparse.Namespace) -> None:
    """Whole processes on a zip file that repeats DATA's pictures under new names."""
    with zipfile.ZipFile(options.data) as archive:
        contents = [archive.read(name) for name in archive.namelist() if name.endswith(".png")]
    table(
        "pictures",
        "seconds to load",
        "peak GB, loading",
        f"peak GB, training for {options.iterations} iterations",
    )
    for count in options.counts:
        with tempfile.TemporaryDirectory() as folder:
            with zipfile.ZipFile(data := f"{folder}/data.zip", "w") as archive:
                for number, content in zip(range(count), cycle(contents)):
                    archive.writestr(f"{number // 1000}/{number}.png", content)
            del archive  # a child's peak memory starts from its parent's
            took, loading, _ = whole_process("-c", LOAD, data)
            train = "train", data, "--out", f"{folder}/run", "--iterations", options.iterations
            row(
                f"{count:,}",
                f"{took:.0f}",
                f"{loading:.2f}",
                f"{whole_process('-m', 'seqgan_trees', *train).peak_gb:.2f}",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    of_rasterisers, of_growth = (
        commands.add_parser(c.__name__, help=c.__doc__) for c in (rasterisers, growth)
    )
    of_rasterisers.set_defaults(command=rasterisers)
    of_rasterisers.add_argument("--count", type=int, default=2000)
    of_growth.set_defaults(command=growth)
    of_growth.add_argument("data", metavar="DATA", help="a zip file of PNGs")
    of_growth.add_argument("--counts", type=int, nargs="+", default=[10_000, 300_000])
    of_growth.add_argument("--iterations", type=int, default=5)
    options = parser.parse_args()
    options.command(options)


if __name__ == "__main__":
    main()
