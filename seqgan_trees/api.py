"""The public names, which `import seqgan_trees` offers."""

from seqgan_trees.checks import check
from seqgan_trees.critics import CNNCritic, Critic, DenseCritic, DenseNetwork, PatchCritic, SequenceCritic
from seqgan_trees.data import ImageSet, Samples, load_images, open_images, save_pictures
from seqgan_trees.errors import (
    ConfigError,
    ContractError,
    DataError,
    GrammarError,
    ParseError,
    RenderError,
    RunError,
    SeqGANError,
)
from seqgan_trees.grammar import (
    HOLE,
    PAD,
    Alphabet,
    ArityGrammar,
    Grammar,
    Notation,
    SequenceGrammar,
    Symbol,
    SymbolTable,
    Tree,
    TypedGrammar,
    numbers,
)
from seqgan_trees.policies import Episodes, GRUPolicy, LSTMPolicy, Policy, Sampler, SequencePolicy
from seqgan_trees.readers import GridReader, Reader, ReaderTraining, Reading, ReadingTask, SearchReader, StripReader
from seqgan_trees.renderers import Renderer, TreeRenderer
from seqgan_trees.rewards import (
    CriticScorer,
    MonteCarloEstimator,
    PrefixEstimator,
    RewardEstimator,
    Scorer,
    ValueEstimator,
)
from seqgan_trees.runs import TreeGenerator, export, kinds, load, register
from seqgan_trees.training import Config, Evaluation, TensorBoard, Trainer, evaluate

kinds.DOMAINS.append("seqgan_trees.formulas")

__all__ = [
    "HOLE",
    "PAD",
    "Alphabet",
    "ArityGrammar",
    "CNNCritic",
    "Config",
    "ConfigError",
    "ContractError",
    "Critic",
    "CriticScorer",
    "DataError",
    "DenseCritic",
    "DenseNetwork",
    "Episodes",
    "Evaluation",
    "GRUPolicy",
    "Grammar",
    "GrammarError",
    "GridReader",
    "ImageSet",
    "LSTMPolicy",
    "MonteCarloEstimator",
    "Notation",
    "ParseError",
    "PatchCritic",
    "Policy",
    "PrefixEstimator",
    "Reader",
    "ReaderTraining",
    "Reading",
    "ReadingTask",
    "RenderError",
    "Renderer",
    "RewardEstimator",
    "RunError",
    "Sampler",
    "Samples",
    "Scorer",
    "SearchReader",
    "SeqGANError",
    "SequenceCritic",
    "SequenceGrammar",
    "SequencePolicy",
    "StripReader",
    "Symbol",
    "SymbolTable",
    "TensorBoard",
    "Trainer",
    "Tree",
    "TreeGenerator",
    "TreeRenderer",
    "TypedGrammar",
    "ValueEstimator",
    "check",
    "evaluate",
    "export",
    "load",
    "load_images",
    "numbers",
    "open_images",
    "register",
    "save_pictures",
]
