"""Learn to generate syntax trees from pictures of what they should look like."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seqgan_trees.api import *  # noqa: F403
else:
    # The names of api.py load on first use, so that `--help` need not wait for torch.

    def __getattr__(name: str) -> Any:
        if name.isalpha() and find_spec(f"seqgan_trees.{name}"):  # not by way of api.py, which imports it
            return import_module(f"seqgan_trees.{name}")
        if name == "__all__" or name in __dir__():
            return getattr(import_module("seqgan_trees.api"), name)
        raise AttributeError(f"module 'seqgan_trees' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return import_module("seqgan_trees.api").__all__
