"""Learn to generate syntax trees from pictures of what they should look like."""

from seqgan_trees.critics import CNNCritic, Critic
from seqgan_trees.data import ImageSet, load_images
from seqgan_trees.errors import ConfigError, DataError, GrammarError, RenderError, RunError, SeqGANError
from seqgan_trees.grammar import PAD, Alphabet, ArityGrammar, Grammar, Notation, Symbol, SymbolTable, Tree
from seqgan_trees.policies import Episodes, GRUPolicy, Policy, Sampler
from seqgan_trees.renderers import Renderer
from seqgan_trees.rewards import CriticScorer, MonteCarloEstimator, RewardEstimator, Scorer
from seqgan_trees.training import Config, Trainer, TreeGenerator, load

__all__ = [
    "PAD",
    "Alphabet",
    "ArityGrammar",
    "CNNCritic",
    "Config",
    "ConfigError",
    "Critic",
    "CriticScorer",
    "DataError",
    "Episodes",
    "GRUPolicy",
    "Grammar",
    "GrammarError",
    "ImageSet",
    "MonteCarloEstimator",
    "Notation",
    "Policy",
    "RenderError",
    "Renderer",
    "RewardEstimator",
    "RunError",
    "Sampler",
    "Scorer",
    "SeqGANError",
    "Symbol",
    "SymbolTable",
    "Trainer",
    "Tree",
    "TreeGenerator",
    "load",
    "load_images",
]
