"""The LSTM that the networks share."""

from torch import nn


class LSTM(nn.LSTM):
    """One batch-first layer."""

    def __init__(self, inputs: int, hidden: int, *, bidirectional: bool = False) -> None:
        super().__init__(inputs, hidden, batch_first=True, bidirectional=bidirectional)
