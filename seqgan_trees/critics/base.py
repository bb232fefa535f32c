"""The contract of a critic."""

from abc import ABC, abstractmethod

from torch import Tensor, nn


class Critic(nn.Module, ABC):
    """Tells real pictures from generated ones. In eval mode, a verdict depends on its picture alone."""

    @abstractmethod
    def forward(self, images: Tensor) -> Tensor:
        """Return the log-odds (batch,) that each of (batch, channels, height, width) uint8 images is real."""

    def reset(self) -> None:
        """Forget all training. This re-initialises every layer that has `reset_parameters`."""
        for module in self.modules():
            if reset_parameters := getattr(module, "reset_parameters", None):
                reset_parameters()
