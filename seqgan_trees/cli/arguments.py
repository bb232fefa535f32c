"""The command line's options. This module imports nothing that is slow."""

import argparse
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import seqgan_trees

DEFAULT_MINUTES, MIN_CONFIDENCE = 20, 0.85
PRESETS = [f"thesis-{number}" for number in range(1, 6)]
TEXT_FORMATS, STYLES = ["latex", "tree", "json"], ["inline", "display"]
KINDS = ["pictures", "papers", "list", "pdfs"]
RUN = "a run's folder, or arxiv for the package's own"
DATA = "pictures or PDFs in a folder tree, zip or tar; a list of formulas; or .tex files and source archives"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def _probability(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"it must be a number from 0 to 1, not {text}")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="seqgan-trees", description=seqgan_trees.__doc__)
    commands = parser.add_subparsers(required=True, dest="command", metavar="COMMAND")

    train = commands.add_parser("train", help="learn formulas, or a domain of your own")
    train.add_argument("data", metavar="DATA", help=DATA)
    train.add_argument("--out", metavar="RUN", type=Path, required=True, help="the folder to save the run in")
    train.add_argument(
        "--start",
        metavar="RUN|arxiv|none",
        help="the run to tune; default: arxiv, and none with --preset or --domain",
    )
    train.add_argument("--resume", action="store_true", help="go on from the folder's last checkpoint")
    train.add_argument(
        "--minutes", type=float, help=f"with no limit: {DEFAULT_MINUTES}, or a preset's length"
    )
    train.add_argument("--iterations", type=int)
    train.add_argument("--seed", type=int, help="default: 0")
    train.add_argument("--preset", choices=PRESETS, help="one of the thesis's experiments")
    train.add_argument("--style", choices=STYLES, help="default: as found in the pictures")
    train.add_argument("--config", metavar="FILE", type=Path, help="a TOML file of settings; options win")
    train.add_argument("--tensorboard", metavar="FOLDER", help="also log the metrics there")

    sample = commands.add_parser("sample", help="print samples of a saved run, one a line, or draw them")
    sample.add_argument("run", metavar="RUN", help=RUN)
    sample.add_argument("-n", type=int, default=10, help="how many (default: 10)")
    sample.add_argument("--seed", type=int, help="without one, the samples are new each time")
    sample.add_argument("--unique", action="store_true", help="give no tree twice")
    sample.add_argument("--partial", metavar="TEXT", help="fill each ? in this text, as in 'E = ?'")
    sample.add_argument("--format", choices=[*TEXT_FORMATS, "png"], default="latex")
    sample.add_argument(
        "--out", metavar="FOLDER", help="for png: a new folder for the files and their manifest"
    )

    complete = commands.add_parser("complete", help="print the likeliest fillings of a text, best first")
    complete.add_argument("run", metavar="RUN", help=RUN)
    complete.add_argument("partial", metavar="TEXT", help="with ? for each hole, as in 'E = ?'")
    complete.add_argument("-n", type=int, default=5, help="how many (default: 5)")
    complete.add_argument("--format", choices=TEXT_FORMATS, default="latex")

    score = commands.add_parser("score", help="print the log-probability of each formula in a file, in nats")
    score.add_argument("run", metavar="RUN", help=RUN)
    score.add_argument(
        "formulas", metavar="FILE", help="a list of formulas or trees, or - for standard input"
    )
    score.add_argument("--texts", action="store_true", help="end each line with a tab and the formula")

    for command in (sample, complete, score):
        command.add_argument(
            "--temperature", type=float, default=1.0, help="below 1 gives up variety for safety"
        )
        command.add_argument(
            "--max-length", metavar="N", type=int, help="symbols in a tree; default: the run's"
        )
        command.add_argument(
            "--forbid",
            metavar="NAME",
            nargs="+",
            action="extend",
            default=[],
            help="symbols to leave out, by the names that --format tree shows",
        )

    read = commands.add_parser("read", help="print the formula in each picture, in the order of their names")
    read.add_argument("run", metavar="RUN", help=RUN)
    read.add_argument("images", metavar="IMAGES", help="a picture or a PDF, or a folder, zip or tar of them")
    read.add_argument("--as", choices=["pictures", "pdfs"], help="what IMAGES is, where it could be either")
    read.add_argument("--format", choices=TEXT_FORMATS, default="latex")
    read.add_argument(
        "--names", action="store_true", help="start each line with the picture's name or place, and a tab"
    )
    read.add_argument(
        "--min-confidence",
        metavar="P",
        type=_probability,
        default=MIN_CONFIDENCE,
        help=f"print an empty line below it (default: {MIN_CONFIDENCE}); 0 prints every best guess",
    )

    reader = commands.add_parser("train-reader", help="train a reader like the package's; needs TeX")
    reader.add_argument("formulas", metavar="FILE", help="one LaTeX formula a line, perhaps gzipped")
    reader.add_argument("--out", metavar="RUN", required=True, help="a new folder, or one to go on in")
    reader.add_argument("--minutes", type=float, default=90, help="in all (default: 90)")
    reader.add_argument("--start", metavar="RUN", help="go on training this run's reader")

    policy = commands.add_parser("train-policy", help="train a generator like the package's, on LaTeX")
    policy.add_argument(
        "formulas", metavar="FILE", nargs="?", help="one formula a line; an empty line ends a paper"
    )
    policy.add_argument("--out", metavar="RUN", required=True, help="a new folder, or one to go on in")
    policy.add_argument("--minutes", type=float, default=90, help="in all (default: 90); 0 only parses")
    policy.add_argument("--policy", choices=["transformer", "lstm"], default="transformer")
    policy.add_argument("--hidden", type=int, default=256, help="the network's width (default: 256)")
    policy.add_argument(
        "--reader", metavar="RUN|arxiv|none", default="arxiv", help="whose reader the run gets"
    )

    render = commands.add_parser("render", help="draw formulas as PNG files, with a manifest")
    render.add_argument("formulas", metavar="FILE", help="one LaTeX formula a line, or - for standard input")
    render.add_argument("--out", metavar="FOLDER", required=True, help="a new folder")
    render.add_argument("--style", choices=STYLES, default="inline")

    evaluate = commands.add_parser("evaluate", help="measure a run's samples against real pictures")
    evaluate.add_argument("run", metavar="RUN", help=RUN)
    evaluate.add_argument("data", metavar="DATA", help=DATA)
    evaluate.add_argument("--seed", type=int, default=0)

    for command in (train, evaluate):
        command.add_argument("--as", choices=KINDS, help="what DATA is, where it could be either")
        command.add_argument(
            "--skipped", metavar="FILE", type=Path, help="write there what is left out of DATA, and why"
        )

    for command in (train, render, evaluate):
        command.add_argument("--macros", metavar="FILE", help="a LaTeX file that defines your own commands")

    for command in (train, read, evaluate):
        command.add_argument(
            "--dpi", type=float, help="at which the pictures' font is 10 pt; default: as found"
        )

    for command in (train, sample, complete, score, read, evaluate):
        command.add_argument(
            "--domain",
            metavar="FILE",
            type=Path,
            help="a Python file with a grammar and a draw; default: formulas",
        )

    for command in (train, sample, complete, score, read, reader, policy, evaluate):
        command.add_argument(
            "--device", default="auto", help="cpu, cuda, cuda:1 or the like; default: CUDA if there is one"
        )

    export = commands.add_parser("export", help="copy a run's generator and reader, at half the size")
    export.add_argument("run", metavar="RUN")
    export.add_argument("folder", metavar="FOLDER")

    fonts = commands.add_parser("build-fonts", help="make the typesetter's metrics and glyph atlas from TeX")
    fonts.add_argument("file", metavar="FILE", help="the .npz file to write")
    fonts.add_argument("--dpi", type=int, default=90)
    fonts.add_argument("--smooth", action="store_true", help="for soft framing, at three times its dpi")

    options = parser.parse_args(arguments)
    if options.command == "sample" and (options.format == "png") != (options.out is not None):
        sample.error("--format png and --out FOLDER go together")
    for name in ("preset", "style", "dpi", "as", "macros") if getattr(options, "domain", None) else ():
        if getattr(options, name, None) is not None:
            parser.error(f"--{name} is for formulas, and does not go with --domain")
    return options
