"""The first phase: finding the trees behind the pictures, by search or by a network."""

from collections.abc import Iterator

from torch import Tensor

from seqgan_trees.policies import Sampler
from seqgan_trees.reading import Evolution, Reader, ReaderNetwork, WakeSleep
from seqgan_trees.reading.evolution import EXACT
from seqgan_trees.renderers import Renderer
from seqgan_trees.training.budget import Budget
from seqgan_trees.training.config import Config
from seqgan_trees.training.defaults import has_few_kinds, is_strip

TRIAL = 0.3  # the share of the phase after which a network may take over from the search
ENOUGH = 0.9  # the share of exact readings with which it need not


class Decoding:
    """Search suits any picture. The network suits strips, where a small change moves all that follows it."""

    def __init__(self, sampler: Sampler, renderer: Renderer, images: Tensor, config: Config) -> None:
        self.sampler, self.renderer, self.images, self.config = sampler, renderer, images, config
        self._may_learn = config.reader == "network" or (config.reader == "auto" and is_strip(renderer.shape))
        self._searches = not self._may_learn or (config.reader == "auto" and has_few_kinds(images))
        self._stage: Evolution | WakeSleep | None = None

    @property
    def reader(self) -> Reader | None:
        return self._stage.reader if isinstance(self._stage, WakeSleep) else None

    def words(self) -> list[list[int]]:
        """Return each picture's reading, which is empty if there is no fair one."""
        return self._stage.words() if self._stage else [[] for _ in self.images]

    def rounds(self, budget: Budget) -> Iterator[dict[str, float]]:
        """Yield each round's metrics, until the work is done or its share of the budget spent."""
        begun = 0.0
        for progress in budget.phase("reading", self.config.reading_share):
            if self._stage is None and self._searches:
                self._stage = Evolution(
                    self.sampler.grammar, self.renderer, self.images, self.sampler.max_length
                )
            if self._stage is None or self._gives_way(self._stage, progress):
                self._stage, begun = self._network(), progress
            if self._stage.is_done:
                return
            if isinstance(self._stage, Evolution):
                yield self._stage.round()
            else:
                yield self._stage.round((progress - begun) / (1 - begun))

    def _gives_way(self, stage: Evolution | WakeSleep, progress: float) -> bool:
        has_had_its_turn = isinstance(stage, Evolution) and (progress > TRIAL or stage.is_done)
        return self._may_learn and has_had_its_turn and stage.shares()["read_exactly"] < ENOUGH

    def _network(self) -> WakeSleep:
        grammar = self.sampler.grammar
        network = ReaderNetwork(self.renderer.shape, grammar.transcription.size)
        known = self._stage.words(EXACT) if isinstance(self._stage, Evolution) else []
        return WakeSleep(Reader(network, grammar, self.sampler.max_length), self.renderer, self.images, known)
