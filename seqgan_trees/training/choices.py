"""Every choice that a trainer makes when it is not told. Each is noted with its reason, and printed."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor

from seqgan_trees.critics import Critic, PatchCritic, SequenceCritic
from seqgan_trees.errors import ConfigError
from seqgan_trees.grammar import Grammar, SequenceGrammar
from seqgan_trees.policies import LSTMPolicy, Policy, SequencePolicy, TransformerPolicy
from seqgan_trees.readers import GridReader, Reader, SearchReader, StripReader
from seqgan_trees.renderers import Renderer
from seqgan_trees.rewards import RewardEstimator, ValueEstimator
from seqgan_trees.runs import TreeGenerator
from seqgan_trees.runtime.state import State
from seqgan_trees.training.config import Config
from seqgan_trees.training.maximum_likelihood import BATCH_SIZE, Recipe
from seqgan_trees.training.trial import have_few_kinds

PIXELS_A_SYMBOL = 70  # that a canvas needs to show one
LONGEST, LONGEST_FINITE = 150, 300  # symbols in a tree, and in the largest of a finite grammar
LARGE_ALPHABET, SHORT = 300, 20  # symbols, and in a tree that a narrower policy learns sooner
LARGE_CORPUS = 100_000  # known trees
STRIP = 2  # the width over the height from which pictures are likely to run from left to right
MOST_HELD_OUT = 1000
TUNING_HELD_OUT, ENOUGH_HELD_OUT = 0.3, 30  # with a start, this share is held out, until they are so many
LARGE_POLICY = 2_000_000  # weights
# Below the rate of `train_policy`, and in short rounds, since each word costs several times as much.
LARGE_TUNING = Recipe(learning_rate=0.002, round_size=1024, most_watched=256)


@dataclass
class Choices:
    grammar: Grammar
    renderer: Renderer | None
    config: Config
    start: TreeGenerator | None
    resumed: State | None = None
    """The description of the run that goes on, if one does."""
    made: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return "\n".join(f"{name:11} {choice}" for name, choice in self.made.items())

    def max_length(self, given: Tensor | None) -> int:
        """`given` has the real trees' (count, length) ids, if there are any."""
        grammar, config = self.grammar, self.config
        if config.max_length:
            return config.max_length
        if given is not None:
            limit, reason = given.shape[1], "the longest example's"
        elif not config.warm_start:
            limit, reason = max(20, grammar.smallest + 10), "the game alone learns only short words"
        elif grammar.largest and grammar.largest <= LONGEST_FINITE:
            limit, reason = grammar.largest, "the largest tree's"
        else:
            _, height, width = self.renderer.shape if self.renderer else (0, 0, 0)
            limit = max(min(LONGEST, height * width // PIXELS_A_SYMBOL), grammar.smallest + 40)
            reason = "as many symbols as the canvas can show"
        if self.start and self.start.sampler.max_length > limit:
            limit, reason = self.start.sampler.max_length, "the start's"
        limit = limit if given is not None else min(limit, grammar.largest or limit)
        self.made["max_length"] = f"{limit}: {reason}"
        return limit

    def held_out(self, count: int) -> int:
        held_out = min(MOST_HELD_OUT, int(self.config.held_out * count))
        if self.start and self.config.held_out:  # they must show that tuning beats the start
            held_out = max(held_out, min(ENOUGH_HELD_OUT, int(TUNING_HELD_OUT * count)))
        self.made["held out"] = f"{held_out:,} of the {count:,} examples"
        return held_out

    def inherited_reader(self) -> Reader | None:
        """The start's, if it has learned anything, and the settings ask for no other."""
        start = self.start
        if (
            not start
            or not start.reader
            or type(start.reader) is SearchReader
            or self.config.reader != "auto"
        ):
            return None
        self.made["reader"] = f"the start's {type(start.reader).__name__}"
        return start.reader.for_grammar(start.grammar, self.grammar)

    def readers(self, pictures: Tensor) -> list[Reader]:
        """Return them in the order of their turns."""
        _, channels, height, width = pictures.shape
        shape, kind = (channels, height, width), self.config.reader
        if kind == "search":
            self.made["reader"] = "SearchReader, as the settings ask"
            return [SearchReader()]
        network = StripReader(shape, self.grammar.transcription.size)
        if kind == "network":
            self.made["reader"] = "StripReader, as the settings ask"
            return [network]
        self.made["reader"] = "SearchReader, StripReader or GridReader, by what reads best in a short trial"
        return [SearchReader(), network, GridReader(shape, self.grammar.values)]

    def policy(self, examples: Tensor, known_trees: int) -> Policy:
        grammar, arities = self.grammar, self.grammar.arities
        if start := self.start:
            if not (known := len(set(start.grammar.names) & set(grammar.names))):
                raise ConfigError("the start's grammar has none of this grammar's symbols")
            self.made["policy"] = f"the start's, which knows {known:,} of the {len(arities):,} symbols"
            return copy.deepcopy(start.policy).for_grammar(start.grammar, grammar)
        if isinstance(grammar, SequenceGrammar):
            self.made["policy"] = "SequencePolicy"
            return SequencePolicy(len(arities))
        # The LSTM alone shares what it learns between near numbers, and a resumed run keeps its kind.
        is_large = known_trees >= LARGE_CORPUS and all(value is None for value in grammar.values)
        saved = self.resumed and self.resumed["policy"]
        policy: Policy
        if saved["kind"] == TransformerPolicy.__name__ if saved else is_large:
            self.made["policy"] = f"TransformerPolicy of width 128, for {known_trees:,} trees"
            policy = TransformerPolicy(arities, hidden=128, layers=3)
        else:
            is_wide = len(arities) >= LARGE_ALPHABET and (self.config.max_length or LONGEST) > SHORT
            hidden = 64 if have_few_kinds(examples) else 256 if is_wide else 128
            hidden = saved["settings"].get("hidden", hidden) if saved else hidden
            self.made["policy"] = f"LSTMPolicy of width {hidden}, by the variety and the size of the trees"
            has_numbers = not saved or "values" in saved["settings"]  # none in format 1
            policy = LSTMPolicy(arities, hidden=hidden, values=grammar.values if has_numbers else ())
        # Each arity gets a third of the weight of the one below, so that untrained trees tend to end.
        policy.set_output_bias(-(torch.bincount(arities)[arities] * 3.0**arities).log())
        return policy

    def recipe(self, examples: Tensor) -> Recipe | None:
        if not self.config.warm_start:
            return None
        fits_canvas = _are_strips(examples) and bool(self.start or not have_few_kinds(examples))
        purpose = "fine-tuning" if self.start else "from scratch"
        self.made["pretraining"] = purpose + ", with a model of the canvas's width" * fits_canvas
        is_large = self.start and sum(map(torch.numel, self.start.policy.parameters())) >= LARGE_POLICY
        recipe = (LARGE_TUNING if is_large else Recipe())._replace(fits_canvas=fits_canvas)
        if self.start:  # a few examples are learned by heart within a few passes, so it looks after each
            recipe = recipe._replace(round_size=min(recipe.round_size, max(BATCH_SIZE, len(examples))))
        return recipe

    def critic(self) -> Critic:
        critic = (
            PatchCritic(self.renderer.shape) if self.renderer else SequenceCritic(len(self.grammar.alphabet))
        )
        self.made["critic"] = type(critic).__name__
        return critic

    def estimator(self) -> RewardEstimator:
        self.made["estimator"] = "ValueEstimator"
        return ValueEstimator(len(self.grammar.alphabet))


def log_weights(frequencies: Mapping[str, float], grammar: Grammar) -> Tensor:
    names = [symbol.name for symbol in grammar.alphabet]
    if odd := sorted(set(names) ^ set(frequencies)):
        raise ConfigError(
            f"frequencies must name exactly the grammar's symbols, and differs in {', '.join(odd[:10])}"
        )
    return torch.tensor([float(frequencies[name]) for name in names]).log()


def _are_strips(examples: Tensor) -> bool:
    return examples.ndim == 4 and examples.shape[3] >= STRIP * examples.shape[2]
