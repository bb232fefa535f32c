"""A callback that logs to TensorBoard."""

from functools import cache
from pathlib import Path

from seqgan_trees.errors import ConfigError
from seqgan_trees.training.phase import Metrics
from seqgan_trees.training.trainer import Trainer


class TensorBoard:
    """Writes each metric as a scalar to `folder`. It needs the extra `tensorboard`."""

    def __init__(self, folder: str | Path) -> None:
        try:
            from torch.utils.tensorboard import SummaryWriter
        except ImportError as error:
            raise ConfigError("TensorBoard logging needs: pip install 'seqgan-trees[tensorboard]'") from error
        self._writer = cache(lambda: SummaryWriter(str(folder)))

    def __call__(self, trainer: Trainer, metrics: Metrics) -> None:
        if trainer.rank == 0:
            for name in metrics.keys() - {"iteration"}:
                self._writer().add_scalar(name, metrics[name], metrics["iteration"])
            self._writer().flush()
