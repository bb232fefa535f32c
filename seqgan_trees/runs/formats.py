"""The formats that runs have been saved in, and the migrations from each to the next."""

import json
import re
from typing import Any

from seqgan_trees.errors import RunError
from seqgan_trees.runtime.state import State

FORMAT = 2
FREE = {"render_timeout"}  # may change when a run resumes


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
    old = _renamed(saved["phases"])
    estimator, reading = old["game"]["estimator"], old["_decoding"]
    if "trace" in estimator and "_spread" in estimator:
        estimator["td_lambda"] = estimator.pop("trace")
    if "." not in run["estimator"]["kind"]:  # the library's estimators kept their settings as state
        names = estimator.keys() & {"rollouts", "share", "td_lambda"}
        run["estimator"]["settings"] = {name: estimator.pop(name) for name in names}
    phases = {
        "reading": {"_training": None},
        "pretraining": {"_fitting": old["_pretraining"], "_fitted_to": old["_fitted_to"]},
        "adversarial": {"game": old["game"], "best": old["keeper"], "is_warm": old["is_warm"]},
    }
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
