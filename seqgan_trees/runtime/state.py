"""How parts describe and save themselves, and how that is written without pickle."""

import io
import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Self, cast

import numpy as np
import torch

from seqgan_trees.errors import RunError

State = dict[str, Any]


class Part:
    """What a run is made of. Its `settings` build it again, and a `state_dict` has what it has learned."""

    @cached_property
    def settings(self) -> State:
        """Its constructor's arguments, as JSON. A constructor may simply assign them."""
        return {}

    @classmethod
    def from_settings(cls, settings: State, **context: Any) -> Self:
        """`context` has the parts that it depends on: for a renderer, the `grammar`."""
        return cls(**context, **settings)


class Stateful:
    """Saves and restores the attributes named in `SAVED`, as torch's modules do their weights.

    Each is a tensor, plain data as in JSON, or has a `state_dict` of its own.
    """

    SAVED: tuple[str, ...] = ()

    def state_dict(self) -> State:
        parts = {name: getattr(self, name) for name in self.SAVED}
        return {
            name: part.state_dict() if hasattr(part, "state_dict") else part for name, part in parts.items()
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name, saved in state.items():
            if hasattr(part := getattr(self, name, None), "load_state_dict"):
                cast(Stateful, part).load_state_dict(saved)
            else:
                setattr(self, name, saved)


def encode(state: State, *, compressed: bool = False) -> bytes:
    """Return an .npz file of the tensors, and of JSON that refers to them."""
    arrays: dict[str, Any] = {}

    def refer(value: object) -> State:
        if not isinstance(value, torch.Tensor):
            raise RunError(f"a checkpoint holds tensors and plain data, and no {type(value).__name__}")
        if value.isnan().any():
            raise RunError("a weight is nan, so training cannot go on")
        arrays[name := str(len(arrays))] = value.numpy(force=True)
        return {"<tensor>": name}

    text, content = json.dumps(state, default=refer).encode(), io.BytesIO()
    (np.savez_compressed if compressed else np.savez)(content, state=np.frombuffer(text, np.uint8), **arrays)
    return content.getvalue()


def decode(file: Path | BinaryIO) -> State:
    with np.load(file) as arrays:

        def revive(fields: State) -> Any:
            if "<tensor>" in fields:
                return torch.from_numpy(arrays[fields["<tensor>"]])
            is_numbered = all(key.isdecimal() for key in fields)  # as an optimiser's state is
            return {int(key): value for key, value in fields.items()} if is_numbered else fields

        state: State = json.loads(arrays["state"].tobytes(), object_hook=revive)
    return state
