"""What `run.json` says of a run: enough to build its generator again, and to tell it from another run."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from seqgan_trees.renderers import Renderer
from seqgan_trees.runtime.state import State
from seqgan_trees.training.folder import FORMAT
from seqgan_trees.training.game import Game
from seqgan_trees.training.real import RealData

FREE = {"render_timeout"}  # may change when a run resumes


def describe_run(game: Game, real: RealData, renderer: Renderer | None, seed: int) -> State:
    grammar, config = game.sampler.grammar, game.config
    digest = hashlib.sha256(real.sample.contiguous().numpy().data).hexdigest()[:16]
    return {
        "format": FORMAT,
        "seed": seed,
        "data": {"label": real.label, "count": len(real.examples), "digest": digest},
        "config": vars(config) | {"frequencies": config.frequencies and dict(config.frequencies)},
        "policy": described(game.policy),
        "critic": described(game.critic),
        "estimator": described(game.estimator),
        **({"renderer": described(renderer)} if renderer else {}),
        "grammar": {
            **described(grammar),
            "notation": asdict(grammar.notation),
            "symbols": [asdict(symbol) for symbol in grammar.alphabet],
        },
    }


def described(component: object) -> State:
    """The library's own classes go by name, and others with their module, so that none can be confused."""
    kind = type(component)
    if kind.__module__.startswith("seqgan_trees."):
        return {"kind": kind.__name__, "settings": getattr(component, "settings", None)}
    return {"kind": f"{kind.__module__}.{kind.__qualname__}", "settings": None}


def first_difference(saved: Any, now: Any, name: str = "") -> str | None:
    if isinstance(saved, dict) and isinstance(now, dict):
        saved = {str(key): value for key, value in saved.items()}
        keys = (key for key in saved | now if key not in FREE)
        differences = (first_difference(saved.get(key), now.get(key), f"{name}.{key}") for key in keys)
        return next(filter(None, differences), None)
    before, after = json.dumps(saved), json.dumps(now)
    return None if before == after else f"{name[1:]} was {before[:60]}, and is now {after[:60]}"
