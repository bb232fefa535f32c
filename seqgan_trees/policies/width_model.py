"""How much of the canvas's width a tree has used so far, without drawing it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.grammar import PAD
from seqgan_trees.policies.context import tree_context

STEPS, BATCH_SIZE, SURVEYED = 300, 32, 100
# In shares of the canvas's width: what is kept for each operand owed, and where the room runs out.
RESERVE, EDGE = 0.05, 0.95
STEEPNESS = 60
WIDER = 1.1  # how much wider a new canvas must be, for a fitted edge to move out


class WidthModel(nn.Module):
    """Each symbol has a width, and each slot around it a factor. Until `fit`, all widths are 0."""

    arities: Tensor
    edge: Tensor

    def __init__(self, arities: Tensor) -> None:
        super().__init__()
        self.register_buffer("arities", arities, persistent=False)
        self.widths = nn.Parameter(torch.zeros(1 + len(arities)), requires_grad=False)
        self.log_factors = nn.Parameter(torch.zeros(1 + int(arities.sum())), requires_grad=False)
        self.register_buffer("edge", torch.tensor(2.0))

    def scale(self, around: Tensor) -> Tensor:
        """Return the factor of each place, from its (…, slots) bool."""
        return (around.to(self.widths.dtype) @ self.log_factors).exp()

    def forward(self, symbols: Tensor, scales: Tensor) -> Tensor:
        """Return the width after each of (batch, length) ids, whose places have these `scales`."""
        return (self.widths[symbols - PAD] * scales * (symbols != PAD)).cumsum(1)

    def crowding(self, used: Tensor, scales: Tensor, missing: Tensor) -> Tensor:
        """Return the nats (…, symbols) that each symbol loses for leading the tree off the canvas.

        Likelihood alone learns this edge too softly, since few trees come near it.
        """
        own = self.widths[1:] + RESERVE * self.arities
        beyond = STEEPNESS * (used + RESERVE * missing - self.edge)
        return functional.softplus(beyond[..., None].addcmul(scales[..., None], STEEPNESS * own))

    def fit(self, words: Tensor, widths: Tensor) -> None:
        """Learn from (count, length) ids and their pictures' (count,) shares of the canvas's width."""
        if self.widths.any():  # the policy reads widths in the unit that it was trained on
            whole = (
                self._along(words[:SURVEYED])[0][:, -1].sum() / widths[:SURVEYED].sum()
            )  # the canvas, in it
            self.edge.copy_(self.edge.maximum(EDGE * whole * (whole > WIDER)))
            return
        unit = float(widths.sum() / (words != PAD).sum())
        self.widths.data.fill_(unit)
        optimiser = torch.optim.Adam([{"params": [self.widths]}, {"params": [self.log_factors]}])
        self.requires_grad_(True)
        peaks = []
        for step in range(STEPS):
            for group, rate in zip(optimiser.param_groups, (0.1 * unit, 0.03), strict=True):
                group["lr"] = rate * (1 - step / STEPS)
            rows = torch.randint(len(words), (BATCH_SIZE,))
            used, missing = self._along(words[rows, : (words[rows] != PAD).sum(1).max()])
            peaks.append((used.detach() + RESERVE * missing).amax(1))
            optimiser.zero_grad()
            torch.autograd.backward((used[:, -1] - widths[rows]).abs().mean())
            optimiser.step()
        self.requires_grad_(False).zero_grad()
        # Where real trees often fill the canvas, the edge moves out of their way.
        self.edge.fill_(max(EDGE, float(torch.cat(peaks[-STEPS // 5 :]).quantile(0.8)) + 2 * RESERVE))

    def _along(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """Return the width used and the operands missing after each of (batch, length) ids."""
        history = functional.pad(words, (1, 0), value=PAD)
        context = tree_context(history, history.shape[1], self.arities, len(self.log_factors))
        return self(words, self.scale(context.around[:, :-1])), context.missing[:, 1:]
