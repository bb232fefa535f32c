"""A run's folder. It holds JSON and plain arrays, so opening it runs no code."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from seqgan_trees.errors import RunError
from seqgan_trees.grammar import ArityGrammar, Grammar, Notation, Symbol
from seqgan_trees.policies import GRUPolicy, Policy, Sampler
from seqgan_trees.randomness import seeded
from seqgan_trees.training.config import Config
from seqgan_trees.training.generator import TreeGenerator

FORMAT = 1
DESCRIPTION, WEIGHTS, METRICS, SHEET = "run.json", "policy.npz", "metrics.jsonl", "samples.png"


class RunFolder:
    """Writes one run. Each file is replaced whole, so an interrupted run still opens."""

    def __init__(
        self, path: str | Path, generator: TreeGenerator, config: Config, seed: int, data: str
    ) -> None:
        self.path, self.generator = Path(path), generator
        grammar, policy = generator.grammar, generator.policy
        description = {
            "format": FORMAT,
            "seed": seed,
            "data": data,
            "config": vars(config) | {"frequencies": config.frequencies and dict(config.frequencies)},
            "policy": {
                "kind": _kind(policy),
                "settings": policy.settings if type(policy) is GRUPolicy else None,
            },
            "grammar": {
                "kind": _kind(grammar),
                "notation": asdict(grammar.notation),
                "symbols": [asdict(symbol) for symbol in grammar.alphabet],
            },
        }
        self._description = json.dumps(description, indent=1)
        self._started = False
        self._refuse_existing()

    def record(self, metrics: Mapping[str, float], sheet: Image.Image) -> None:
        """Save the policy as it is now, with this iteration's metrics and samples."""
        if not self._started:  # only now, so that a run that fails at once does not use up its folder
            self._refuse_existing()
            self.path.mkdir(parents=True, exist_ok=True)
            self._replace(DESCRIPTION, self._description.encode())
            self._started = True
        weights, picture = io.BytesIO(), io.BytesIO()
        arrays: dict[str, Any] = {
            name: value.numpy() for name, value in self.generator.policy.state_dict().items()
        }
        np.savez(weights, **arrays)
        sheet.save(picture, "PNG")
        self._replace(WEIGHTS, weights.getvalue())
        self._replace(SHEET, picture.getvalue())
        with (self.path / METRICS).open("a", encoding="utf-8") as file:
            print(json.dumps(metrics), file=file)

    def _refuse_existing(self) -> None:
        if self.path.is_file():
            raise RunError(f"{self.path} is a file, but a run needs a folder")
        for name in (DESCRIPTION, WEIGHTS, METRICS, SHEET):
            if (self.path / name).exists():
                raise RunError(
                    f"{self.path} already holds a run's {name}; choose another folder, or remove it"
                )

    def _replace(self, name: str, content: bytes) -> None:
        draft = self.path / f".{name}.draft"
        draft.write_bytes(content)
        draft.replace(self.path / name)


def load(path: str | Path, *, grammar: Grammar | None = None, policy: Policy | None = None) -> TreeGenerator:
    """Open a saved run. If it used a class of your own, pass an instance; a policy gets the weights."""
    path = Path(path)
    if not (path / DESCRIPTION).is_file():
        raise RunError(f"{path} is not a run: it has no {DESCRIPTION}")
    try:
        description = json.loads((path / DESCRIPTION).read_bytes())
        if description["format"] != FORMAT:
            raise RunError(
                f"{path} has format {description['format']}, and this release reads {FORMAT}; upgrade it"
            )
        grammar, policy = _grammar(description["grammar"], grammar), _policy(description["policy"], policy)
        with np.load(path / WEIGHTS) as arrays:
            policy.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
        config = description["config"]
        return TreeGenerator(policy, Sampler(grammar, config["max_length"], config["constrained"]))
    except (OSError, EOFError, ValueError, KeyError, TypeError, RuntimeError, zipfile.BadZipFile) as error:
        raise RunError(f"the run in {path} cannot be read: {type(error).__name__}: {error}") from error


def _kind(component: object) -> str:
    """A built-in class's name, or any other's with its module, so that the two cannot be confused."""
    kind = type(component)
    return kind.__name__ if kind in (ArityGrammar, GRUPolicy) else f"{kind.__module__}.{kind.__qualname__}"


def _grammar(saved: dict[str, Any], given: Grammar | None) -> Grammar:
    symbols = [Symbol(**fields) for fields in saved["symbols"]]
    if given is None:
        if saved["kind"] != "ArityGrammar":
            raise RunError(f"the run's grammar is a {saved['kind']}; open it with load(path, grammar=...)")
        return ArityGrammar(symbols, Notation(**saved["notation"]))
    if [(symbol.name, symbol.arity) for symbol in given.alphabet] != [
        (symbol.name, symbol.arity) for symbol in symbols
    ]:
        raise RunError("the grammar given does not have the run's symbols in the run's order")
    return given


def _policy(saved: dict[str, Any], given: Policy | None) -> Policy:
    if given is not None:
        return given
    if saved["kind"] != "GRUPolicy":
        raise RunError(f"the run's policy is a {saved['kind']}; open it with load(path, policy=...)")
    with seeded(0):  # its first weights are thrown away, and should not cost the caller's random numbers
        return GRUPolicy(**saved["settings"])
