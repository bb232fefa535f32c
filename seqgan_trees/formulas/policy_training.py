"""Training a policy like the package's on a long list of formulas, by one command that can stop and go on."""

import hashlib
import json
import math
import sys
from pathlib import Path
from typing import Literal

from seqgan_trees.errors import ConfigError, RunError
from seqgan_trees.formulas.arxiv import arxiv_grammar
from seqgan_trees.formulas.canvas import usual_canvas
from seqgan_trees.formulas.treebank import LONGEST, Treebank, read_treebank
from seqgan_trees.formulas.typeset import TypesetRenderer
from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.policies import LSTMPolicy, TransformerPolicy
from seqgan_trees.readers import Reader
from seqgan_trees.runs import folder as files
from seqgan_trees.runs import load
from seqgan_trees.runs.formats import FORMAT, first_difference
from seqgan_trees.runs.kinds import describe
from seqgan_trees.runtime.devices import Device, cache_kernels, chosen
from seqgan_trees.runtime.randomness import seeded
from seqgan_trees.runtime.state import State, decode, encode
from seqgan_trees.training.corpus_fitting import CorpusFitting

POLICIES = {"transformer": TransformerPolicy, "lstm": LSTMPolicy}
CACHED_KERNELS = 256
TREEBANK, CHECKPOINT, SAVE_SECONDS = "treebank.npz", "policy-checkpoint.npz", 40


def train_policy(
    formulas: str | Path | None,
    out: str | Path,
    minutes: float,
    *,
    policy: Literal["transformer", "lstm"] = "transformer",
    hidden: int = 256,
    reader: str | Path | None = "arxiv",
    device: Device = "auto",
) -> float | None:
    """Train a policy for `arxiv_grammar()` on a text file, perhaps gzipped, with one formula a line.

    An empty line ends a paper, and some papers are held out. `out` becomes a run with the weights that are
    best on those, and with the reader of the run `reader`. Return their held-out nats a formula.

    Called again, it goes on from its last checkpoint until it has trained for `minutes` in all. The parsed
    formulas stay in `out`, so the file may then be `None`. With 0 minutes it only parses.
    """
    if not 0 <= minutes < math.inf:
        raise ConfigError(f"the minutes must be a number from 0, not {minutes}")
    if policy not in POLICIES or hidden < 1:
        raise ConfigError(f"the policy is a {' or '.join(POLICIES)} of some width, not {policy} of {hidden}")
    cache_kernels(CACHED_KERNELS)
    grammar, folder, device = arxiv_grammar(), files.RunFolder(Path(out)), chosen(device)
    if not (is_parsed := (folder.path / TREEBANK).exists()) and formulas is None:
        raise ConfigError(f"{out} holds no parsed formulas, so name a file of them")
    with seeded(0, "weights"):
        network, kept_reader = POLICIES[policy](grammar.arities, hidden=hidden), _reader(reader, grammar)
    # No width is fitted, so samples come in all sizes until tuning fits the canvas of its pictures.
    renderer = TypesetRenderer(grammar, usual_canvas(display=True))
    parts = {"grammar": grammar, "policy": network, "reader": kept_reader, "renderer": renderer}
    run: State = {"format": FORMAT, "config": {"max_length": LONGEST, "constrained": True}}
    run |= {name: part and describe(part) for name, part in parts.items()}
    source: State = {"alphabet": grammar.names}
    source |= {"data": hashlib.sha256(Path(formulas).read_bytes()).hexdigest()} if formulas else {}

    with folder.owned(as_it_is=is_parsed):
        if formulas and not is_parsed:
            parsed = read_treebank(Path(formulas))
            folder.write(TREEBANK, encode({"of": source, **parsed._asdict()}, compressed=True))
        training, held_out, listed = Treebank(**_resumed(folder, TREEBANK, source))
        counts = training[training != PAD].long().bincount(minlength=len(grammar.alphabet))
        print(
            f"Of {listed:,} formulas, {len(training):,} with {int(counts.sum()):,} symbols are for training, "
            f"and {len(held_out):,} are held out",
            file=sys.stderr,
        )
        network.set_output_bias((counts + 0.1).log())
        fitting = CorpusFitting(network.to(device), grammar, training, held_out)
        if (folder.path / CHECKPOINT).exists():
            fitting.load_state_dict(_resumed(folder, CHECKPOINT, {"policy": run["policy"]}))
        while minutes and fitting.progress(60 * minutes) < 1:
            print(fitting.train(SAVE_SECONDS, 60 * minutes), file=sys.stderr)
            folder.write(CHECKPOINT, encode({"of": {"policy": run["policy"]}, **fitting.state_dict()}))
            _save(folder, run, fitting, kept_reader)
        if not fitting.steps:
            return None
        _save(folder, run, fitting, kept_reader)  # even a finished run can take another reader
    return fitting.best_nats


def _save(folder: files.RunFolder, run: State, fitting: CorpusFitting, reader: Reader | None) -> None:
    folder.write(files.POLICY, files.weights(fitting.best.state_dict()))
    if reader:
        folder.write(files.READER, files.weights(reader.state_dict()))
    folder.write(files.DESCRIPTION, json.dumps(run | {"held_out_nats": fitting.best_nats}, indent=1).encode())


def _reader(run: str | Path | None, grammar: Grammar) -> Reader | None:
    if run is None:
        return None
    if not (loaded := load(run, device="cpu")).reader:
        raise ConfigError(f"{run} has no reader to take")
    return loaded.reader.for_grammar(loaded.grammar, grammar)


def _resumed(folder: files.RunFolder, name: str, purpose: State) -> State:
    """Return what this file holds, if it was saved for the same `purpose`."""
    with files.readable(folder.path):
        saved = decode(folder.path / name)
        before = {key: value for key, value in saved.pop("of").items() if key in purpose}
    if difference := first_difference(before, json.loads(json.dumps(purpose))):
        raise RunError(f"the run in {folder.path} cannot go on, as its {difference}; choose another folder")
    return saved
