"""A run's folder. It holds JSON and plain arrays, so opening it runs no code."""

import io
import os
import time
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import torch
from torch import Tensor

from seqgan_trees.data.loading import RUN_DESCRIPTION, RUN_SHEET
from seqgan_trees.errors import ConfigError, GrammarError, RunError

DESCRIPTION, POLICY, READER, PRETRAINED = RUN_DESCRIPTION, "policy.npz", "reader.npz", "pretrained.npz"
CHECKPOINT, METRICS, SHEET, REPORT = "checkpoint.npz", "metrics.jsonl", RUN_SHEET, "report.html"
LOCK, REPLACE_TRIES = ".lock", 50
DAMAGE = OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, MemoryError


class RunFolder:
    """Each file is replaced whole, so a run opens whenever it was interrupted."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._seen: tuple[int, int] | None = None

    def require_unused(self, lack: str = "") -> None:
        if (self.path / LOCK).exists():
            with self._locked():
                pass
        self._require_empty(lack)

    def _require_empty(self, lack: str = "") -> None:
        if self.path.is_file():
            raise RunError(f"{self.path} is a file, but a run needs a folder")
        for name in (DESCRIPTION, CHECKPOINT, POLICY, READER, PRETRAINED, METRICS, SHEET, REPORT):
            if (self.path / name).exists():
                remedy = "resume it, or choose" if (self.path / CHECKPOINT).exists() else "choose"
                raise RunError(f"{self.path} already holds a run's {name}{lack}; {remedy} another folder")

    @contextmanager
    def owned(self, *, as_it_is: bool = False) -> Iterator[None]:
        """Keep other trainers out, and make sure that none has been here. A killed one holds no lock."""
        with self._locked():
            if not as_it_is and self._seen is None:
                self._require_empty()
            elif not as_it_is and self._seen != self._stamp():
                raise RunError(f"another trainer has gone on with the run in {self.path}; resume it anew")
            try:
                yield
            finally:
                self._seen = self._stamp()

    def write(self, name: str, content: bytes) -> None:
        draft = self.path / f".{name}.draft"
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            _replace(draft, self.path / name)
        except OSError as error:
            raise RunError(
                f"{self.path / name} cannot be written: {error.strerror}; its last version is whole"
            ) from error
        finally:
            draft.unlink(missing_ok=True)

    def _locked(self) -> AbstractContextManager[object]:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            return filelock.FileLock(self.path / LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise RunError(f"another trainer is at work in {self.path}") from None
        except OSError as error:
            raise RunError(f"{self.path} cannot be written: {error.strerror}") from error

    def _stamp(self) -> tuple[int, int] | None:
        status = checkpoint.stat() if (checkpoint := self.path / CHECKPOINT).exists() else None
        return status and (status.st_ino, status.st_mtime_ns)


def _replace(draft: Path, file: Path) -> None:
    for _ in range(REPLACE_TRIES):
        with suppress(PermissionError):  # on Windows, while another process has the file open
            draft.replace(file)
            return
        time.sleep(0.1)
    draft.replace(file)


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Report what a damaged file makes a block raise."""
    try:
        yield
    except (*DAMAGE, zipfile.BadZipFile, zlib.error, ConfigError, GrammarError) as error:
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
        raise RunError(f"the run in {path} cannot be read, and may be damaged: {cause}") from error


def weights(tensors: Mapping[str, Tensor]) -> bytes:
    content = io.BytesIO()
    arrays: dict[str, Any] = {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
    np.savez(content, **arrays)
    return content.getvalue()


def read_weights(path: Path) -> dict[str, Tensor]:
    with np.load(path) as arrays:
        return {name: torch.from_numpy(array) for name, array in arrays.items()}
