"""Opening a saved run, and copying what that needs."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from seqgan_trees.errors import RunError
from seqgan_trees.grammar import Grammar
from seqgan_trees.policies import Policy, Sampler
from seqgan_trees.readers import Reader
from seqgan_trees.runs import folder as files
from seqgan_trees.runs import kinds
from seqgan_trees.runs.formats import current_description, current_weights
from seqgan_trees.runs.generator import TreeGenerator
from seqgan_trees.runtime.devices import Device, chosen
from seqgan_trees.runtime.randomness import Uninitialised
from seqgan_trees.runtime.state import State


def load(
    path: str | Path,
    *,
    pretrained: bool = False,
    grammar: Grammar | None = None,
    policy: Policy | None = None,
    reader: Reader | None = None,
    device: Device = "auto",
) -> TreeGenerator:
    """Open a saved run, or for `"arxiv"` the package's own, unless a run of that name lies here.

    With `pretrained`, the policy is the one that entered the adversarial game. If the run used a class of
    your own, `register` it or pass an instance; a policy or a reader gets the weights.
    """
    path, device = _located(path), chosen(device)
    if pretrained and not (path / files.PRETRAINED).exists():
        raise RunError(f"{path} holds no policy from before the game")
    with files.readable(path):
        run = current_description(saved := json.loads((path / files.DESCRIPTION).read_bytes()))

        def trained(part: str, given: Any, name: str) -> Any:
            network = given or _built(run, part)
            network.load_state_dict(current_weights(files.read_weights(path / name), saved, part))
            return network.to(device)

        grammar = grammar or _built(run, "grammar")
        if grammar.names != [
            (symbol["name"], symbol["arity"]) for symbol in run["grammar"]["settings"]["symbols"]
        ]:
            raise RunError("the grammar given does not have the run's symbols in the run's order")
        return TreeGenerator(
            trained("policy", policy, files.PRETRAINED if pretrained else files.POLICY),
            Sampler(grammar, run["config"]["max_length"], run["config"]["constrained"]),
            trained("reader", reader, files.READER) if run["reader"] else reader,
            partial(kinds.build, run["renderer"], grammar=grammar) if run["renderer"] else None,
            run.get("failure"),
        )


def export(run: str | Path, target: str | Path) -> None:
    """Copy what `load` needs of a run to a new folder, with the weights in half precision."""
    run, folder = _located(run), files.RunFolder(Path(target))
    with files.readable(run):
        contents = {files.DESCRIPTION: (run / files.DESCRIPTION).read_bytes()}
        for name in [files.POLICY] + [files.READER] * (run / files.READER).exists():
            tensors = files.read_weights(run / name).items()
            contents[name] = files.weights(
                {key: t.half() if t.is_floating_point() else t for key, t in tensors}
            )
    folder.require_unused()
    folder.path.mkdir(parents=True, exist_ok=True)
    for name, content in reversed(contents.items()):
        folder.write(name, content)


def _located(run: str | Path) -> Path:
    if (Path(run) / files.DESCRIPTION).is_file():
        return Path(run)
    if not (bundled := kinds.find(kinds.BUNDLED, str(run))):
        raise RunError(f"{run} is not a run: it has no {files.DESCRIPTION}")
    return Path(bundled)


def _built(run: State, part: str) -> Any:
    with Uninitialised():
        built = kinds.build(run[part])
    if built is None:
        raise RunError(f"the run's {part} is a {run[part]['kind']}; open it with load(path, {part}=...)")
    return built
