"""The `seqgan-trees` command. Results go to standard output, and all else to standard error."""

import io
import os
import sys
import warnings
from collections.abc import Sequence

from seqgan_trees.cli.arguments import parse
from seqgan_trees.errors import SeqGANError


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        options = parse(arguments)
        if isinstance(sys.stdout, io.TextIOWrapper):  # so that its output loads back
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
        from tqdm import tqdm

        from seqgan_trees.cli import commands  # only now, since it imports torch

        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: tqdm.write(_one_line(message), sys.stderr)
            getattr(commands, options.command.replace("-", "_"))(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again on exit
    except (SeqGANError, OSError) as error:
        sys.exit(_one_line(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _one_line(message: object) -> str:
    """A caret means nothing once its line is joined to the others."""
    return " ".join(["seqgan-trees:", *str(message).removesuffix("^").split()])
