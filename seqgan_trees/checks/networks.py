"""The contracts of a `Policy` and a `Critic`."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.checks.probes import BATCH, alike, call, describe, random_words, require, tensor
from seqgan_trees.critics import Critic
from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.policies import Policy


def check_policy(policy: Policy, grammar: Grammar | None) -> None:
    def start(batch: int) -> Tensor:
        memory: Tensor = call("start", policy.start, batch)
        is_batch = isinstance(memory, Tensor) and memory.shape[:1] == (batch,)
        require(
            is_batch, f"start({batch}) must return one tensor with the batch first, not {describe(memory)}"
        )
        return memory

    def forward(previous: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        result = call("forward", policy, previous, memory)
        is_pair = (
            isinstance(result, tuple) and len(result) == 2 and all(isinstance(r, Tensor) for r in result)
        )
        require(is_pair, "forward must return two tensors: the logits and the memory")
        logits, memory = result
        require(
            len(memory) == len(previous),
            f"forward must return memory with the batch first, not {describe(memory)}",
        )
        symbols = len(grammar.alphabet) if grammar else logits.shape[-1]
        return tensor("forward", logits, (*previous.shape, symbols), torch.float32), memory

    policy.eval()
    symbols = forward(torch.full((BATCH, 1), PAD), start(BATCH))[0].shape[2]
    words = random_words(grammar) if grammar else torch.randint(symbols, (BATCH, 6))
    previous = functional.pad(words, (1, -1), value=PAD)
    logits = forward(previous, start(BATCH))[0].log_softmax(2)
    again = forward(previous, start(BATCH))[0].log_softmax(2)
    require(
        alike(logits, again), "in eval mode, forward must use no chance and keep no state outside its memory"
    )
    rows, memory = torch.arange(BATCH), start(BATCH)
    for step in range(words.shape[1]):
        picked = (words[rows, step] != PAD).nonzero()[:, 0].flip(0)[step > 0 :]
        if not len(picked):
            break
        rows, memory = rows[picked], memory[picked]
        single, memory = forward(previous[rows, step : step + 1], memory)
        require(
            alike(single[:, 0].log_softmax(1), logits[rows, step]),
            "forward must give the same logits step by step, on any rows of the memory, as on whole words; "
            "keep all that a row has read in its memory, and look neither ahead nor at other rows",
        )
    _require_gradient(
        policy, lambda: -forward(previous, start(BATCH))[0].log_softmax(2)[..., 0].sum(), symbols > 1
    )
    for favourite in {0, symbols - 1}:
        call("set_output_bias", policy.set_output_bias, -30.0 * (torch.arange(symbols) != favourite))
        first = forward(previous[:, :1], start(BATCH))[0]
        require(
            (first.argmax(2) == favourite).all(),
            "set_output_bias must set the output's bias to the log-weights",
        )


def check_critic(critic: Critic, shape: tuple[int, int, int] | None) -> None:
    """With no `shape`, the critic reads words."""

    def forward(examples: Tensor) -> Tensor:
        return tensor("forward", call("forward", critic, examples), (len(examples),), torch.float32)

    if shape:
        is_ink = torch.rand(BATCH, *shape) < torch.linspace(0, 0.5, BATCH).view(-1, 1, 1, 1)
        examples = (torch.randint(256, is_ink.shape) * is_ink).byte()
    else:
        examples = torch.randint(2, (BATCH, 12)).where(
            torch.arange(12) < torch.randint(1, 13, (BATCH, 1)), PAD
        )
    critic.eval()
    logits = forward(examples)
    require(alike(forward(examples), logits), "in eval mode, forward must use no chance and keep no state")
    require(
        alike(forward(examples[1:2]), logits[1:2]) and alike(forward(examples[-5:]), logits[-5:]),
        "in eval mode, a verdict must depend on its own example alone, not on the batch",
    )
    if not shape:
        require(
            alike(forward(functional.pad(examples, (0, 3), value=PAD)), logits),
            "padding changes the verdicts",
        )

    is_real = torch.arange(BATCH) >= BATCH // 2
    optimiser = torch.optim.Adam([*critic.train().parameters(), torch.zeros(1, requires_grad=True)], 0.003)
    for _ in range(30):
        _require_gradient(critic, lambda: _loss(critic, examples, is_real), True)
        optimiser.step()
    logits = critic.eval()(examples).detach()
    require(
        logits.min() < 0 or logits.max() > 1,
        "forward must return log-odds, which go below 0; leave out the last sigmoid",
    )
    require(
        logits[is_real].mean() > logits[~is_real].mean(), "its loss must raise the verdict on real examples"
    )
    learned = [parameter.clone() for parameter in critic.parameters()]
    call("reset", critic.reset)
    is_kept = [old.equal(new) for old, new in zip(learned, critic.parameters(), strict=True)]
    require(
        not all(is_kept), "reset must start the weights afresh; override it, or give layers reset_parameters"
    )


def _loss(critic: Critic, examples: Tensor, is_real: Tensor) -> Tensor:
    loss, logits = call("loss", critic.loss, examples, is_real)
    tensor("loss, second,", logits, (len(examples),), torch.float32)
    return tensor("loss, first,", loss, (), torch.float32)


def _require_gradient(network: nn.Module, loss: Callable[[], Tensor], can_learn: bool) -> None:
    network.zero_grad()
    if (value := loss()).requires_grad:
        call("backward", lambda: torch.autograd.backward(value))
    gradients = [parameter.grad for parameter in network.parameters() if parameter.grad is not None]
    require(all(gradient.isfinite().all() for gradient in gradients), "its gradient is not finite")
    require(
        bool(gradients) or not can_learn,
        "no gradient reaches its parameters; do not detach, and keep layers as attributes or in a ModuleList",
    )
