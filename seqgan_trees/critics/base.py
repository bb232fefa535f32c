"""The contract of a critic."""

from abc import ABC, abstractmethod

from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.runtime.state import Part


class Critic(nn.Module, Part, ABC):
    """Tells real pictures from generated ones. In eval mode, a verdict depends on its picture alone.

    All tensors that it takes and returns are on the device of its weights.
    """

    reads_words = False
    """If true, it is shown (batch, length) ids in place of pictures, and needs real trees or readings."""

    @abstractmethod
    def forward(self, images: Tensor) -> Tensor:
        """Return the log-odds (batch,) that each of (batch, channels, height, width) uint8 images is real."""

    def loss(self, images: Tensor, is_real: Tensor) -> tuple[Tensor, Tensor]:
        """Return the loss to train on, given (batch,) bool labels, and the log-odds of whole pictures."""
        logits = self(images)
        return functional.binary_cross_entropy_with_logits(logits, is_real.float()), logits

    def reset(self) -> None:
        """Forget all training. This re-initialises every layer that has `reset_parameters`."""
        for module in self.modules():
            if reset_parameters := getattr(module, "reset_parameters", None):
                reset_parameters()
