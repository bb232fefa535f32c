"""A renderer that names the cause when another one raises, hangs or returns the wrong thing."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import override

import torch
from PIL import Image
from torch import Tensor

from seqgan_trees.errors import RenderError, SeqGANError
from seqgan_trees.renderers.base import Renderer

WAITS = 50  # that make up the time limit


class _Overdue(BaseException):
    """No `except Exception` in a renderer can swallow it."""


class GuardedRenderer(Renderer):
    def __init__(self, renderer: Renderer, timeout: float) -> None:
        self.inner, self.timeout = renderer, timeout

    @property
    @override
    def shape(self) -> tuple[int, int, int]:
        return self.inner.shape

    @property
    @override
    def tolerance(self) -> float:
        return self.inner.tolerance

    @override
    def picture(self, ink: Tensor) -> Image.Image:
        return self.inner.picture(ink)

    @override
    def render(self, sequences: Tensor) -> Tensor:
        name, shape = f"{type(self.inner).__name__}.render", (len(sequences), *self.shape)
        try:
            with _watchdog(self.timeout):
                images = self.inner.render(sequences)
        except _Overdue as overdue:  # its traceback shows where the renderer was
            raise RenderError(
                f"{name} hangs: it took over {self.timeout:g} s for {len(sequences)} trees. "
                "If it is only slow, raise render_timeout"
            ) from overdue
        except SeqGANError:
            raise
        except Exception as error:
            raise RenderError(f"{name} raised {error!r}") from error
        if not isinstance(images, Tensor) or images.shape != shape or images.dtype != torch.uint8:
            raise RenderError(
                f"{name} must return torch.uint8 of shape {shape}; st.check(renderer) says more"
            )
        return images


@contextmanager
def _watchdog(seconds: float) -> Iterator[None]:
    """Interrupt a block that takes longer. Only the main thread can be, and not on Windows.

    It counts short waits and reads no clock, so a process that is paused loses one wait at most.
    """
    if not hasattr(signal, "SIGURG") or threading.current_thread() is not threading.main_thread():
        yield
        return
    done, overdue, main = threading.Event(), threading.Event(), threading.get_ident()

    def watch() -> None:
        if not any(done.wait(seconds / WAITS) for _ in range(WAITS)):
            overdue.set()
            signal.pthread_kill(main, signal.SIGURG)  # ignored by default, and not the caller's alarm

    def ring(*_: object) -> None:
        if overdue.is_set() and not done.is_set():
            raise _Overdue

    handler = signal.signal(signal.SIGURG, ring)
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        signal.signal(signal.SIGURG, handler or signal.SIG_DFL)
