"""The formats that runs have been saved in, and the migrations from each to the next."""

import json
import re
from typing import Any

import torch

from seqgan_trees.critics.patch import PLACE_FEATURES
from seqgan_trees.errors import RunError
from seqgan_trees.runtime.state import State

FORMAT = 2
FREE = {"render_timeout"}  # may change when a run resumes
OLD_DEFAULTS = ("tuning_pull", 1.0), ("tuning_learning_rate", 0.0004)
"""Those of format 1. A run that had them may resume with today's."""


def current_description(saved: State) -> State:
    """Return the content of a `run.json` in today's format."""
    if saved["format"] == FORMAT:
        return saved
    if saved["format"] != 1:
        raise RunError(
            f"the run has format {saved['format']}, and this release reads up to {FORMAT}; upgrade it"
        )
    parts = {
        name: saved.get(name) for name in ("grammar", "renderer", "policy", "critic", "estimator", "reader")
    }
    parts = {
        name: part and {"kind": part["kind"], "settings": part["settings"] or {}}
        for name, part in parts.items()
    }
    run: State = saved | parts | {"format": 2, "start": False}
    run["grammar"]["settings"] |= {name: saved["grammar"][name] for name in ("symbols", "notation")}
    if run["reader"]:
        run["reader"]["kind"] = "StripReader"
    return run


def current_weights(weights: State, run: State, part: str) -> State:
    """Return those of the policy or the reader in today's format. `run` is the description as saved."""
    if run["format"] > 1:
        return weights
    prefix = "network." * (part == "reader")
    renamed: State = _renamed(
        {prefix + name.removeprefix(prefix): weight for name, weight in weights.items()}
    )
    return renamed


def current_checkpoint(saved: State) -> State:
    run = current_description(saved["run"])
    if saved["run"]["format"] == FORMAT:
        return saved
    del run["reader"]  # a checkpoint's description had none
    run["config"] = {
        name: value for name, value in run["config"].items() if (name, value) not in OLD_DEFAULTS
    }
    old = _renamed(saved["phases"])
    estimator, reading = old["game"]["estimator"], old["_decoding"]
    if "trace" in estimator and "_spread" in estimator:
        estimator["td_lambda"] = estimator.pop("trace")
    if "." not in run["estimator"]["kind"]:  # the library's estimators kept their settings as state
        names = estimator.keys() & {"rollouts", "share", "td_lambda"}
        run["estimator"]["settings"] = {name: estimator.pop(name) for name in names}
    best = {name: old["keeper"][name] for name in ("_kept", "_average")} | {"is_warm": old["is_warm"]}
    phases = {
        "reading": {"_training": None},
        "pretraining": {"_fitting": old["_pretraining"], "_fitted_to": old["_fitted_to"]},
        "adversarial": {"game": old["game"], "best": best},
    }
    if {"patch.0.weight", "vote.weight"} <= old["game"]["critic"].keys():  # a PatchCritic, or a subclass
        _add_places(old["game"])
    if reading:
        if "_best" in (stage := reading["_stage"]):  # a search, which now draws its trees again to rate them
            reading["_stage"] = {
                "best": stage["_best"],
                "_chains": stage["_latest"],
                "_dreamer": stage["_dreamer"],
            }
        turn = int(reading["_has_network"] and run["config"]["reader"] == "auto")
        phases["reading"] = {"_training": reading["_stage"], "_begun": reading["_begun"], "_turn": turn}
    return saved | {"run": run, "phases": phases}


def _add_places(game: State) -> None:
    """Format 1's `PatchCritic` knew no places. With zeros for their weights, it weighs all alike."""
    critic, optimised = game["critic"], game["critic_optimiser"]["param_groups"][0]["params"]
    regions = critic["vote.weight"].shape[1] // 2
    critic |= {"place.weight": torch.zeros(regions, PLACE_FEATURES), "place.bias": torch.zeros(regions)}
    optimised += [len(optimised), len(optimised) + 1]


def _renamed(state: Any) -> Any:
    """Format 1 called `LSTMPolicy`'s width model its gauge."""
    if not isinstance(state, dict):
        return state
    gauge = re.compile(r"^gauge(?=\.(widths|log_factors|edge)$)")
    return {gauge.sub("width_model", k) if isinstance(k, str) else k: _renamed(v) for k, v in state.items()}


def first_difference(saved: Any, now: Any, name: str = "") -> str | None:
    """Say where a run's description differs from a saved one. What that did not record cannot differ."""
    if isinstance(saved, dict) and isinstance(now, dict):
        keys = (key for key in saved if key not in FREE)
        differences = (first_difference(saved[key], now.get(str(key)), f"{name}.{key}") for key in keys)
        return next(filter(None, differences), None)
    if (
        isinstance(saved, list)
        and isinstance(now, list)
        and len(saved) == len(now)
        and dict in map(type, saved)
    ):
        return first_difference(dict(enumerate(saved)), {str(at): part for at, part in enumerate(now)}, name)
    before, after = json.dumps(saved), json.dumps(now)
    return None if before == after else f"{name[1:]} was {before[:60]}, and is now {after[:60]}"
