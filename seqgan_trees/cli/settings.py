"""A training's settings: from the run that it resumes, then from a TOML file, then from the options."""

import argparse
import difflib
import json
import tomllib
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from seqgan_trees.cli.arguments import KINDS, PRESETS, STYLES
from seqgan_trees.data.files import decoded
from seqgan_trees.errors import ConfigError, RunError
from seqgan_trees.runs.folder import CHECKPOINT, readable
from seqgan_trees.training import Config

COMMAND = "command.json"
NUMBERS: dict[str, Any] = {"minutes": int | float, "iterations": int, "seed": int, "dpi": int | float}
CHOICES = {"preset": PRESETS, "style": STYLES, "as": KINDS}
OPTIONS = [*NUMBERS, *CHOICES, "start", "macros"]
KNOWN = OPTIONS + [field.name for field in fields(Config)]


def gather(options: argparse.Namespace) -> dict[str, Any]:
    """Return what is set of `OPTIONS` and of the fields of `Config`."""
    saved = _saved(options.out)
    settings = saved if options.resume else {}
    given = {name: value for name in OPTIONS if (value := getattr(options, name)) is not None}
    for layer in (_from_file(options.config) if options.config else {}, given):
        if layer.keys() & {"minutes", "iterations"}:
            settings = {
                name: value for name, value in settings.items() if name not in ("minutes", "iterations")
            }
        settings |= layer
    is_resumed = options.resume and (options.out / CHECKPOINT).exists()  # a run that names no start had none
    if "domain" in saved and options.resume and not options.domain:  # a run's files must start no code
        raise ConfigError(f"the run in {options.out} needs its domain again: --domain {saved['domain']}")
    settings |= {"domain": str(options.domain)} if options.domain else {}
    return {"start": "none" if is_resumed or settings.keys() & {"preset", "domain"} else "arxiv"} | settings


def _saved(folder: Path) -> dict[str, Any]:
    """A run that was stopped before its first checkpoint has left only its settings."""
    if not (folder / COMMAND).exists():
        return {}
    if (folder / CHECKPOINT).exists():
        with readable(folder):
            return dict(json.loads((folder / COMMAND).read_bytes()))
    with suppress(ValueError, TypeError):
        settings = dict(json.loads((folder / COMMAND).read_bytes()))
        if "start" in settings and settings.keys() <= {*KNOWN, "domain"}:
            return settings
    raise RunError(f"{folder} holds a {COMMAND} that is no run's; choose another folder")


def _from_file(path: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(decoded(path.read_bytes()))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ConfigError(f"{path} is not TOML in UTF-8: {error}") from None
    for name, value in settings.items():
        if name not in KNOWN:
            guess = "".join(
                f"; did you mean '{near}'?" for near in difflib.get_close_matches(name.lower(), KNOWN, 1)
            )
            raise ConfigError(f"{path} has the unknown setting '{name}'{guess}")
        if name in NUMBERS and (isinstance(value, bool) or not isinstance(value, NUMBERS[name])):
            wanted = "an integer" if NUMBERS[name] is int else "a number"
            raise ConfigError(f"{name} in {path} must be {wanted}, not {value!r}")
        if name == "start" and not isinstance(value, str):
            raise ConfigError(f"start in {path} must be a run's folder, arxiv or none, not {value!r}")
        if name == "macros" and not isinstance(value, str):
            raise ConfigError(f"macros in {path} must be a LaTeX file's path, not {value!r}")
        if name in CHOICES and value not in CHOICES[name]:
            raise ConfigError(f"{name} in {path} must be one of {', '.join(CHOICES[name])}, not {value!r}")
    return settings
