"""The LSTM that the networks share."""

from typing import Any

import torch
from torch import nn
from typing_extensions import override


class LSTM(nn.LSTM):
    """One batch-first layer, without oneDNN.

    Batches here change shape all the time. oneDNN keeps buffers for each shape, and is no faster for it.
    """

    def __init__(self, inputs: int, hidden: int, *, bidirectional: bool = False) -> None:
        super().__init__(inputs, hidden, batch_first=True, bidirectional=bidirectional)

    @override
    def forward(self, *arguments: Any) -> Any:
        with torch.backends.mkldnn.flags(
            enabled=False, deterministic=None, allow_tf32=None, fp32_precision=None
        ):
            return super().forward(*arguments)
