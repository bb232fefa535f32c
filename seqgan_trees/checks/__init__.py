"""Testing a component of one's own against its contract."""

import copy

import torch

from seqgan_trees.checks.grammars import check_grammar
from seqgan_trees.checks.networks import check_critic, check_policy
from seqgan_trees.checks.readers import check_reader
from seqgan_trees.checks.renderers import check_renderer
from seqgan_trees.checks.rewards import check_estimator
from seqgan_trees.critics import Critic
from seqgan_trees.errors import ContractError
from seqgan_trees.grammar import Grammar
from seqgan_trees.policies import Policy
from seqgan_trees.readers import Reader
from seqgan_trees.renderers import Renderer
from seqgan_trees.rewards import RewardEstimator
from seqgan_trees.runtime.randomness import seeded

__all__ = ["check"]


def check(
    component: Grammar | Renderer | Policy | Critic | RewardEstimator | Reader,
    grammar: Grammar | None = None,
    *,
    shape: tuple[int, int, int] | None = None,
    renderer: Renderer | None = None,
) -> None:
    """Try a component on seeded random input, and raise a `ContractError` that says what to fix.

    A renderer needs its `grammar`, a critic the `shape` of a picture, and a reader a `renderer` with its
    grammar, unless they hold these themselves.
    Networks and estimators are tried on copies, on the CPU.
    """
    held = (value for value in getattr(component, "__dict__", {}).values() if isinstance(value, Grammar))
    renderer = renderer or getattr(component, "renderer", None)
    grammar = grammar or getattr(component, "grammar", None) or next(held, getattr(renderer, "grammar", None))
    try:
        with seeded(0), torch.enable_grad():
            match component:
                case Grammar():
                    check_grammar(component)
                case Renderer():
                    check_renderer(component, _needed(grammar, "grammar"))
                case Policy():
                    check_policy(copy.deepcopy(component).cpu(), grammar)
                case Critic() if component.reads_words:
                    check_critic(copy.deepcopy(component).cpu(), None)
                case Critic():
                    shape = _needed(shape or vars(component).get("shape"), "shape")
                    check_critic(copy.deepcopy(component).cpu(), shape)
                case RewardEstimator():
                    check_estimator(copy.deepcopy(component), grammar)
                case Reader():
                    renderer = _needed(renderer, "renderer")
                    check_reader(copy.deepcopy(component).cpu(), _needed(grammar, "grammar"), renderer)
                case _:
                    raise ContractError(
                        "pass an instance of Grammar, Renderer, Reader, Policy, Critic or RewardEstimator"
                    )
    except ContractError as error:
        raise ContractError(f"{type(component).__name__}: {error}") from error.__cause__


def _needed[Kind](value: Kind | None, name: str) -> Kind:
    if value is None:
        raise ContractError(f"it has no attribute '{name}', so call check(component, {name}=...)")
    return value
