"""A run's folder. It holds JSON and plain arrays, so opening it runs no code."""

import io
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from torch import nn

from seqgan_trees.errors import RunError
from seqgan_trees.training.config import Config
from seqgan_trees.training.generator import TreeGenerator

FORMAT = 1
DESCRIPTION, POLICY, READER = "run.json", "policy.npz", "reader.npz"
PRETRAINED, METRICS, SHEET = "pretrained.npz", "metrics.jsonl", "samples.png"


class RunFolder:
    """Writes one run. Each file is replaced whole, so an interrupted run still opens."""

    def __init__(
        self, path: str | Path, generator: TreeGenerator, config: Config, seed: int, data: str
    ) -> None:
        self.path, grammar = Path(path), generator.grammar
        self._description: dict[str, Any] = {
            "format": FORMAT,
            "seed": seed,
            "data": data,
            "config": vars(config) | {"frequencies": config.frequencies and dict(config.frequencies)},
            "policy": _described(generator.policy),
            "grammar": {
                **_described(grammar),
                "notation": asdict(grammar.notation),
                "symbols": [asdict(symbol) for symbol in grammar.alphabet],
            },
        }
        self._written: dict[str, Any] | None = None
        _refuse_existing(self.path)

    def record(
        self, generator: TreeGenerator, metrics: Mapping[str, float], sheet: Image.Image | None
    ) -> None:
        """Save the networks as they are now, with this iteration's metrics and samples."""
        if not self._written:  # only now, so that a run that fails at once does not use up its folder
            _refuse_existing(self.path)
            self.path.mkdir(parents=True, exist_ok=True)
        self.save(POLICY, generator.policy)
        if reader := generator.reader:
            self.save(READER, reader.network)
        description = self._description | {"reader": reader and _described(reader.network)}
        if description != self._written:
            _replace(self.path / DESCRIPTION, json.dumps(description, indent=1).encode())
            self._written = description
        if sheet:
            picture = io.BytesIO()
            sheet.save(picture, "PNG")
            _replace(self.path / SHEET, picture.getvalue())
        with (self.path / METRICS).open("a", encoding="utf-8") as file:
            print(json.dumps(metrics), file=file)

    def save(self, name: str, network: nn.Module) -> None:
        _save(self.path / name, {key: value.numpy() for key, value in network.state_dict().items()})


def export(run: str | Path, target: str | Path) -> None:
    """Copy what `load` needs of a run to a new folder, with the weights in half precision."""
    run, target = Path(run), Path(target)
    description = (run / DESCRIPTION).read_bytes()
    _refuse_existing(target)
    target.mkdir(parents=True, exist_ok=True)
    for name in (POLICY, READER):
        if (run / name).exists():
            with np.load(run / name) as arrays:
                halves = {
                    key: a.astype(np.float16) if a.dtype == np.float32 else a for key, a in arrays.items()
                }
            _save(target / name, halves)
    _replace(target / DESCRIPTION, description)


def _described(component: object) -> dict[str, Any]:
    """The library's own classes go by name, and others with their module, so that none can be confused."""
    kind = type(component)
    if kind.__module__.startswith("seqgan_trees."):
        return {"kind": kind.__name__, "settings": getattr(component, "settings", None)}
    return {"kind": f"{kind.__module__}.{kind.__qualname__}", "settings": None}


def _refuse_existing(path: Path) -> None:
    if path.is_file():
        raise RunError(f"{path} is a file, but a run needs a folder")
    for name in (DESCRIPTION, POLICY, READER, PRETRAINED, METRICS, SHEET):
        if (path / name).exists():
            raise RunError(f"{path} already holds a run's {name}; choose another folder, or remove it")


def _save(path: Path, arrays: dict[str, Any]) -> None:
    content = io.BytesIO()
    np.savez(content, **arrays)
    _replace(path, content.getvalue())


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.draft")
    draft.write_bytes(content)
    draft.replace(path)
