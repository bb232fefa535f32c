"""The registry: how a run names its parts, and builds them again without running code from its files."""

from importlib import import_module
from pathlib import Path
from typing import Any

from seqgan_trees.critics import CNNCritic, DenseCritic, PatchCritic, SequenceCritic
from seqgan_trees.grammar import ArityGrammar, Grammar, SequenceGrammar, TypedGrammar
from seqgan_trees.policies import GRUPolicy, LSTMPolicy, SequencePolicy, TransformerPolicy
from seqgan_trees.readers import GridReader, SearchReader, StripReader
from seqgan_trees.rewards import MonteCarloEstimator, PrefixEstimator, ValueEstimator
from seqgan_trees.runtime.state import Part, State

KINDS: dict[str, type[Part]] = {}
BUNDLED: dict[str, Path] = {}
"""The runs that ship with a domain, by name."""
DOMAINS: list[str] = []
"""Modules that add to both. They are imported only when a name is missing."""


def register(*kinds: type[Part]) -> None:
    """Let `load` build parts of these classes from their `settings`."""
    KINDS.update({_name(kind): kind for kind in kinds})


def describe(part: Part) -> State:
    # The settings of a class that is not registered may be its parent's, or no JSON.
    has_settings = _name(type(part)) in KINDS or isinstance(part, Grammar)
    return {"kind": _name(type(part)), "settings": part.settings if has_settings else {}}


def build(description: State, **context: Any) -> Any:
    """The way back from `describe`. Return `None` for a kind that is not registered."""
    kind = find(KINDS, description["kind"])
    return kind and kind.from_settings(description["settings"], **context)


def find(table: dict[str, Any], name: str) -> Any:
    for domain in DOMAINS if name not in table else ():
        import_module(domain)
    return table.get(name)


def _name(kind: type) -> str:
    """The library's own classes go by name, and others with their module, so that none can be confused."""
    is_own = kind.__module__.startswith("seqgan_trees.")
    return kind.__name__ if is_own else f"{kind.__module__}.{kind.__qualname__}"


register(ArityGrammar, TypedGrammar, SequenceGrammar)
register(GRUPolicy, LSTMPolicy, SequencePolicy, TransformerPolicy)
register(CNNCritic, DenseCritic, PatchCritic, SequenceCritic)
register(MonteCarloEstimator, PrefixEstimator, ValueEstimator)
register(GridReader, SearchReader, StripReader)
