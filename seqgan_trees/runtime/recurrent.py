"""The LSTM that the networks share."""

import os

from torch import nn

# Batches here change shape all the time, and oneDNN would keep gigabytes of code and buffers for old shapes.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")


class LSTM(nn.LSTM):
    """One batch-first layer."""

    def __init__(self, inputs: int, hidden: int, *, bidirectional: bool = False) -> None:
        super().__init__(inputs, hidden, batch_first=True, bidirectional=bidirectional)
