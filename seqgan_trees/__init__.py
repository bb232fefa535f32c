"""Learn to generate syntax trees from pictures of what they should look like."""

from seqgan_trees.critics import CNNCritic, Critic, PatchCritic
from seqgan_trees.data import ImageSet, load_images
from seqgan_trees.errors import (
    ConfigError,
    DataError,
    GrammarError,
    ParseError,
    RenderError,
    RunError,
    SeqGANError,
)
from seqgan_trees.grammar import (
    PAD,
    Alphabet,
    ArityGrammar,
    Grammar,
    Notation,
    Symbol,
    SymbolTable,
    Tree,
    TypedGrammar,
)
from seqgan_trees.loading import load
from seqgan_trees.policies import Episodes, GRUPolicy, LSTMPolicy, Policy, Sampler
from seqgan_trees.reading import Reader
from seqgan_trees.renderers import Renderer
from seqgan_trees.rewards import CriticScorer, MonteCarloEstimator, RewardEstimator, Scorer, ValueEstimator
from seqgan_trees.training import Config, Evaluation, Trainer, TreeGenerator, evaluate, export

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
    "Evaluation",
    "GRUPolicy",
    "Grammar",
    "GrammarError",
    "ImageSet",
    "LSTMPolicy",
    "MonteCarloEstimator",
    "Notation",
    "ParseError",
    "PatchCritic",
    "Policy",
    "Reader",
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
    "TypedGrammar",
    "ValueEstimator",
    "evaluate",
    "export",
    "load",
    "load_images",
]
