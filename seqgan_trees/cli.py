"""The `seqgan-trees` command. Results go to standard output, and all else to standard error."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence

import seqgan_trees as st
from seqgan_trees import formulas
from seqgan_trees.data import FORMATS

DEFAULT_MINUTES = 45
RUN = "a run's folder, or arxiv for the package's own"
DATA = "a folder tree or zip file of PNGs, or a .txt file with one LaTeX formula a line"


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"seqgan-trees: {message}", file=sys.stderr)
            options.command(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again on exit
    except (st.SeqGANError, OSError) as error:
        sys.exit(f"seqgan-trees: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="seqgan-trees", description=st.__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    train = commands.add_parser("train", help="learn formulas from pictures of them")
    train.set_defaults(command=_train)
    train.add_argument("data", metavar="DATA", help=DATA)
    train.add_argument("--out", metavar="RUN", required=True, help="the folder to save the run in")
    train.add_argument("--preset", choices=formulas.PRESETS, help="one of the thesis's experiments")
    train.add_argument(
        "--minutes", type=float, help=f"with no limit given: {DEFAULT_MINUTES}, or a preset's full length"
    )
    train.add_argument("--iterations", type=int)
    train.add_argument("--seed", type=int, default=0)

    sample = commands.add_parser("sample", help="print samples of a saved run, one a line")
    sample.set_defaults(command=_sample)
    sample.add_argument("run", metavar="RUN", help=RUN)
    sample.add_argument("-n", type=int, default=10, help="how many (default: 10)")
    sample.add_argument("--seed", type=int, help="without one, the samples are new each time")
    sample.add_argument("--temperature", type=float, default=1.0, help="below 1 gives up variety for safety")
    sample.add_argument("--unique", action="store_true", help="print no tree twice")
    sample.add_argument("--partial", metavar="TEXT", help="fill each ? in this text, as in 'E = ?'")
    sample.add_argument("--format", choices=FORMATS, default="latex")

    read = commands.add_parser("read", help="print the formula in each picture, in the order of their names")
    read.set_defaults(command=_read)
    read.add_argument("run", metavar="RUN", help=RUN)
    read.add_argument("images", metavar="IMAGES", help="a PNG, or a folder tree or zip file of them")
    read.add_argument("--format", choices=FORMATS, default="latex")
    read.add_argument("--names", action="store_true", help="start each line with the file's name and a tab")

    evaluate = commands.add_parser("evaluate", help="measure a run's samples against real pictures")
    evaluate.set_defaults(command=_evaluate)
    evaluate.add_argument("run", metavar="RUN", help=RUN)
    evaluate.add_argument("data", metavar="DATA", help=DATA)
    evaluate.add_argument("--seed", type=int, default=0)

    export = commands.add_parser("export", help="copy a run's generator and reader, at half the size")
    export.set_defaults(command=lambda options: st.export(options.run, options.folder))
    export.add_argument("run", metavar="RUN")
    export.add_argument("folder", metavar="FOLDER")

    fonts = commands.add_parser("build-fonts", help="make the typesetter's metrics and glyph atlas from TeX")
    fonts.set_defaults(command=lambda options: formulas.build_fonts(options.file, options.dpi))
    fonts.add_argument("file", metavar="FILE", help="the .npz file to write")
    fonts.add_argument("--dpi", type=int, default=90)
    return parser


def _train(options: argparse.Namespace) -> None:
    preset = formulas.PRESETS.get(options.preset)
    grammar = formulas.thesis_grammar() if preset else formulas.arxiv_grammar()
    renderer = formulas.TypesetRenderer(grammar)
    real = formulas.load_formulas(options.data, renderer)
    trainer = (preset.trainer if preset else st.Trainer)(
        grammar, renderer, real, out=options.out, seed=options.seed
    )
    if options.minutes is not None or options.iterations is not None:
        trainer.fit(minutes=options.minutes, iterations=options.iterations)
    elif preset:
        trainer.fit(iterations=preset.iterations)
    else:
        trainer.fit(minutes=DEFAULT_MINUTES)


def _sample(options: argparse.Namespace) -> None:
    generator = st.load(options.run)
    for tree in generator.sample(
        options.n,
        options.seed,
        temperature=options.temperature,
        unique=options.unique,
        partial=options.partial,
    ):
        print(FORMATS[options.format](generator.grammar, tree))


def _read(options: argparse.Namespace) -> None:
    generator = st.load(options.run)
    if not generator.reader:
        raise st.RunError(f"{options.run} has no reader: only a warm start from pictures trains one")
    renderer = formulas.TypesetRenderer(generator.grammar)
    real = st.load_images(options.images, renderer)
    for name, tree in zip(real.names, generator.reader.read(real.images, renderer), strict=True):
        text = FORMATS[options.format](generator.grammar, tree) if tree else ""
        print(f"{name}\t{text}" if options.names else text)


def _evaluate(options: argparse.Namespace) -> None:
    generator = st.load(options.run)
    renderer = formulas.TypesetRenderer(generator.grammar)
    print(st.evaluate(generator, renderer, formulas.load_formulas(options.data, renderer), seed=options.seed))
