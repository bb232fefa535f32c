"""Opening a saved run. It knows every kind of component that the library has."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from seqgan_trees.errors import RunError
from seqgan_trees.formulas import Canvas, LatexGrammar, TypesetRenderer
from seqgan_trees.grammar import ArityGrammar, Grammar, Notation, SequenceGrammar, Symbol, TypedGrammar
from seqgan_trees.policies import GRUPolicy, LSTMPolicy, Policy, Sampler, SequencePolicy
from seqgan_trees.readers import Reader, ReaderNetwork
from seqgan_trees.runtime.devices import Device, chosen
from seqgan_trees.runtime.randomness import seeded
from seqgan_trees.training import TreeGenerator
from seqgan_trees.training.folder import (
    DESCRIPTION,
    POLICY,
    PRETRAINED,
    READER,
    read_weights,
    readable,
    require_format,
)

GRAMMARS = {kind.__name__: kind for kind in (ArityGrammar, TypedGrammar, LatexGrammar)}
POLICIES: dict[str, type[Policy]] = {kind.__name__: kind for kind in (GRUPolicy, LSTMPolicy, SequencePolicy)}
# They draw the same pixels, and the first needs no TeX.
FORMULA_RENDERERS = "TypesetRenderer", "PdfLatexRenderer"
BUNDLED = {"arxiv": Path(__file__).parent / "formulas" / "trained"}


def load(
    path: str | Path,
    *,
    pretrained: bool = False,
    grammar: Grammar | None = None,
    policy: Policy | None = None,
    device: Device = "auto",
) -> TreeGenerator:
    """Open a saved run, or for `"arxiv"` the package's own, unless a run of that name lies here.

    With `pretrained`, the policy is the one that entered the adversarial game. If the run used a class of
    your own, pass an instance; a policy gets the weights.
    """
    path, device = Path(path), chosen(device)
    if not (path / DESCRIPTION).is_file():
        if str(path) not in BUNDLED:
            raise RunError(f"{path} is not a run: it has no {DESCRIPTION}")
        path = BUNDLED[str(path)]
    with readable(path):
        description = json.loads((path / DESCRIPTION).read_bytes())
        require_format(description, path)
        grammar, config = _grammar(description["grammar"], grammar), description["config"]
        if pretrained and not (path / PRETRAINED).exists():
            raise RunError(f"{path} holds no policy from before the game")
        with seeded(0):  # first weights are thrown away, and should not cost the caller's random numbers
            policy = policy or _policy(description["policy"])
            network = ReaderNetwork(**saved["settings"]) if (saved := description["reader"]) else None
        policy.load_state_dict(read_weights(path / (PRETRAINED if pretrained else POLICY)))
        if network:
            network.load_state_dict(read_weights(path / READER))
        sampler = Sampler(grammar, config["max_length"], config["constrained"])
        reader = Reader(network.to(device), grammar, sampler.max_length) if network else None
        generator = TreeGenerator(policy.to(device), sampler, reader)
        if (saved := description.get("renderer")) and saved["kind"] in FORMULA_RENDERERS:
            return replace(
                generator, make_renderer=partial(TypesetRenderer, grammar, Canvas(**saved["settings"]))
            )
    return generator


def _grammar(saved: dict[str, Any], given: Grammar | None) -> Grammar:
    symbols = [Symbol(**fields) for fields in saved["symbols"]]
    if given is None:
        if saved["kind"] == SequenceGrammar.__name__:
            return SequenceGrammar([symbol.name for symbol in symbols[:-1]], **saved["settings"])
        if saved["kind"] not in GRAMMARS:
            raise RunError(f"the run's grammar is a {saved['kind']}; open it with load(path, grammar=...)")
        return GRAMMARS[saved["kind"]](symbols, Notation(**saved["notation"]), **saved["settings"])
    if [(symbol.name, symbol.arity) for symbol in given.alphabet] != [
        (symbol.name, symbol.arity) for symbol in symbols
    ]:
        raise RunError("the grammar given does not have the run's symbols in the run's order")
    return given


def _policy(saved: dict[str, Any]) -> Policy:
    if saved["kind"] not in POLICIES:
        raise RunError(f"the run's policy is a {saved['kind']}; open it with load(path, policy=...)")
    return POLICIES[saved["kind"]](**saved["settings"])
