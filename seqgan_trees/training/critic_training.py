"""Training a critic: for the game, and for measuring how well one can tell two sets of pictures apart."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.critics import Critic, PatchCritic
from seqgan_trees.grammar import PAD
from seqgan_trees.runtime.devices import Device, device_of
from seqgan_trees.runtime.optimiser import descend

Side = Callable[[Tensor], Tensor]
EPOCHS, FEWEST_STEPS, BATCH_SIZE = 8, 200, 128  # for measuring


def train_critic(
    critic: Critic, optimiser: torch.optim.Optimizer, count: int, real: Side, generated: Side, batch_size: int
) -> dict[str, float]:
    """Take one pass over `count` examples of each side, which returns those with the given numbers."""
    critic.train()
    device, verdicts, labels = device_of(critic), [], []
    for batch in torch.split(torch.randperm(2 * count), batch_size):
        numbers = batch[batch < count], batch[batch >= count] - count
        sides = [side(own) for side, own in zip((real, generated), numbers, strict=True) if len(own)]
        if critic.reads_words:
            length = max(words.shape[1] for words in sides)
            sides = [functional.pad(words, (0, length - words.shape[1]), value=PAD) for words in sides]
        labels.append(torch.arange(len(batch)) < len(numbers[0]))
        loss, logits = critic.loss(torch.cat(sides).to(device), labels[-1].to(device))
        descend(optimiser, loss, "critic")
        verdicts.append(logits.detach())  # fetched last, so a GPU takes its step while the next are drawn
    logits, is_real = torch.cat(verdicts).cpu(), torch.cat(labels)
    return {
        "critic_loss": functional.binary_cross_entropy_with_logits(logits, is_real.float()).item(),
        "critic_accuracy": int(((logits > 0) == is_real).sum()) / len(logits),
    }


def held_out_accuracy(drawn: Tensor, real: Tensor, device: Device = "cpu") -> float:
    """Train a new critic on six tenths of both sides, pick its best epoch on one, and measure on three."""
    _, channels, height, width = real.shape
    critic = PatchCritic((channels, height, width)).to(device)
    optimiser = torch.optim.Adam(critic.parameters(), 0.002)
    training, choosing, measuring = torch.arange(len(real)).tensor_split(
        [len(real) * 6 // 10, len(real) * 7 // 10]
    )

    @torch.no_grad()
    def accuracy(rows: Tensor) -> float:
        right = 0
        for part in rows.split(BATCH_SIZE):
            is_real = torch.arange(2 * len(part), device=device) < len(part)
            _, logits = critic.eval().loss(torch.cat([real[part], drawn[part]]).to(device), is_real)
            right += int(((logits > 0) == is_real).sum())
        return right / (2 * len(rows))

    results = []
    for _ in range(EPOCHS):
        for _ in range(-(-FEWEST_STEPS * BATCH_SIZE // (2 * EPOCHS * max(len(training), BATCH_SIZE // 2)))):
            train_critic(critic, optimiser, len(training), real.__getitem__, drawn.__getitem__, BATCH_SIZE)
        results.append((accuracy(choosing), accuracy(measuring)))
    return max(reversed(results), key=lambda result: result[0])[1]
