"""What each command does."""

import json
import math
import sys
import warnings
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import seqgan_trees as st
from seqgan_trees import formulas
from seqgan_trees.cli.arguments import DEFAULT_MINUTES
from seqgan_trees.cli.domains import open_domain
from seqgan_trees.cli.settings import COMMAND, OPTIONS, gather
from seqgan_trees.data import FORMATS, Originals
from seqgan_trees.data.files import PACKING, suffix
from seqgan_trees.formulas.corpus import Kind, load_pictures
from seqgan_trees.formulas.framing import FormulaRenderer
from seqgan_trees.formulas.lists import read_list
from seqgan_trees.formulas.papers import Preamble
from seqgan_trees.formulas.pdfs import place_of
from seqgan_trees.runs.folder import DESCRIPTION, REPORT, RunFolder
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.devices import chosen
from seqgan_trees.training.budget import require_limits

LEARNED_NOTHING = 3  # the exit status
SCORED_TOGETHER = 2000
LISTS = ".jsonl", ".ndjson", ".json", ".txt"


def train(options: Namespace) -> None:
    folder, device = RunFolder(options.out), chosen(options.device)
    with ranks.together():  # the others may not see the folder
        is_first = ranks.rank() == 0
        settings = ranks.of_first(gather(options) if is_first else {})
    changes = {name: value for name, value in settings.items() if name not in (*OPTIONS, "domain")}
    preset = formulas.PRESETS.get(settings.get("preset", ""))
    config = replace(preset.config, **changes) if preset else st.Config(**changes)
    if limits := {name: settings[name] for name in ("minutes", "iterations") if name in settings}:
        require_limits(limits.get("minutes"), limits.get("iterations"))
    if is_first and not options.resume:  # before the data, which may take minutes
        folder.require_unused()
    start = None if settings["start"] == "none" else st.load(settings["start"], device="cpu")
    if options.domain:
        grammar, renderer = open_domain(options.domain)
    else:
        grammar = formulas.thesis_grammar() if preset else formulas.arxiv_grammar()
        if options.resume and (options.out / DESCRIPTION).exists():  # the package's may have grown since
            grammar = st.load(options.out, device="cpu").grammar
        display = settings["style"] == "display" if "style" in settings else None
        renderer = formulas.TypesetRenderer(grammar, display=display, data_dpi=settings.get("dpi"))
    real = _data(options, grammar, renderer, settings.get("as"), settings.get("macros"))
    run = {"out": options.out, "resume": options.resume, "seed": settings.get("seed", 0), "device": device}
    run["start"] = start
    if preset:
        trainer = replace(preset, config=config).trainer(grammar, renderer, real, **run)
    else:
        trainer = st.Trainer(grammar, renderer, real, config=config, **run)
    if not limits and not trainer.history:  # a resumed run has its own
        limits = {"iterations": preset.iterations} if preset else {"minutes": DEFAULT_MINUTES}
    trainer.callbacks += [st.TensorBoard(options.tensorboard)] if options.tensorboard else []
    if is_first:
        with folder.owned(as_it_is=True):
            folder.write(COMMAND, json.dumps(settings, indent=1).encode())
        print(f"Training on {len(real):,} pictures; see {options.out / REPORT}", file=sys.stderr)
    trainer.fit(**limits)
    if trainer.generator.failure:
        sys.exit(LEARNED_NOTHING)


def sample(options: Namespace) -> None:
    generator = _steered(options)
    trees = generator.stream(options.n, options.seed, unique=options.unique, partial=options.partial)
    if options.format == "png":
        st.save_pictures(
            trees, generator.grammar, _renderer(generator, options), options.out, count=options.n
        )
    else:
        sys.stdout.writelines(f"{FORMATS[options.format](generator.grammar, tree)}\n" for tree in trees)


def complete(options: Namespace) -> None:
    generator = _steered(options)
    for tree in generator.complete(options.partial, options.n):
        print(FORMATS[options.format](generator.grammar, tree))


def score(options: Namespace) -> None:
    generator, faults = _steered(options), []
    grammar, listed = generator.grammar, _listed(options.formulas, generator.grammar)
    for first in range(0, len(listed), SCORED_TOGETHER):
        share, trees = listed[first : first + SCORED_TOGETHER], {}
        for place, formula in share:
            try:
                trees[place] = _parsed(formula, grammar)
            except st.GrammarError as error:
                faults.append(f"{place}: {str(error).splitlines()[0].rstrip(':')}")
        nats = dict(zip(trees, generator.log_prob(trees.values()).tolist(), strict=True))
        for place, formula in share:
            text = " ".join(formula.split()) if isinstance(formula, str) else grammar.to_text(formula)
            print(f"{nats.get(place, -math.inf):.4f}", *[text] * options.texts, sep="\t")
    if faults:
        complaint = f"the grammar cannot express {len(faults):,} of the {len(listed):,} formulas"
        if len(faults) == len(listed):
            raise st.DataError(f"{complaint}. The first is in {faults[0]}")
        warnings.warn(f"{complaint}, which score -inf. The first is in {faults[0]}", stacklevel=1)


def read(options: Namespace) -> None:
    generator = _generator(options)
    if not generator.reader and not options.domain:
        raise st.RunError(f"{options.run} has no reader: only a warm start from pictures trains one")
    renderer, path = _renderer(generator, options), options.images
    as_they_are = generator.reader and generator.reader.reads_originals
    pictures: st.ImageSet | Originals
    if not isinstance(renderer, FormulaRenderer):
        pictures = st.open_images(path) if as_they_are else st.load_images(path, renderer)
    elif as_they_are:
        pictures = formulas.open_formulas(path, kind=getattr(options, "as"))
    else:
        pictures = load_pictures(path, renderer, getattr(options, "as"))
    readings = dict(zip(pictures.names, generator.readings(pictures, renderer), strict=True))
    readings |= dict.fromkeys(pictures.skipped, st.Reading(None, 0.0))
    unsure = 0
    for name, (tree, confidence) in sorted(readings.items(), key=lambda item: item[0].partition("#page=")[0]):
        shown = tree if confidence >= options.min_confidence else None
        unsure += shown is None
        line = FORMATS[options.format](generator.grammar, shown) if shown else ""
        if options.format == "json":  # the root's own fields come last
            fields = f'"confidence": {confidence:.4f}', json.dumps(place_of(name))[1:-1], line[1:-1]
            line = f"{{{', '.join(filter(None, fields))}}}"
        print(f"{name}\t{line}" if options.names else line)
    if unsure:
        sys.stdout.flush()
        advice = "; --min-confidence 0 prints every best guess" * (options.min_confidence > 0)
        count = f"{unsure:,} of the {len(readings):,} pictures have no reading"
        count += f" with a confidence of {options.min_confidence:g}" * (options.min_confidence > 0)
        if unsure == len(readings):
            raise st.DataError(f"nothing was read: {count}{advice}")
        print(f"seqgan-trees: {count}{advice}", file=sys.stderr)


def train_reader(options: Namespace) -> None:
    formulas.train_reader(
        options.formulas, options.out, options.minutes, start=options.start, device=options.device
    )


def train_policy(options: Namespace) -> None:
    choices = {name: getattr(options, name) for name in ("policy", "hidden", "device")}
    reader = None if options.reader == "none" else options.reader
    nats = formulas.train_policy(options.formulas, options.out, options.minutes, reader=reader, **choices)
    if nats is not None:
        print(f"{nats:.2f} nats a held-out formula")


def render(options: Namespace) -> None:
    trees = _trees(options.formulas, grammar := formulas.arxiv_grammar(), options.macros)
    renderer = formulas.TypesetRenderer(grammar, display=options.style == "display")
    st.save_pictures(trees, grammar, renderer, options.out)


def evaluate(options: Namespace) -> None:
    generator = _generator(options)
    renderer = _renderer(generator, options)
    real = _data(options, generator.grammar, renderer, getattr(options, "as"), options.macros)
    print(st.evaluate(generator, renderer, real, seed=options.seed))


def export(options: Namespace) -> None:
    st.export(options.run, options.folder)


def build_fonts(options: Namespace) -> None:
    formulas.build_fonts(options.file, options.dpi, smooth=options.smooth)


def _generator(options: Namespace) -> st.TreeGenerator:
    if not options.domain:
        return st.load(options.run, device=options.device)
    grammar, renderer = open_domain(options.domain)
    return replace(st.load(options.run, grammar=grammar, device=options.device), make_renderer=renderer)


def _steered(options: Namespace) -> st.TreeGenerator:
    rules = {name: getattr(options, name) for name in ("temperature", "max_length", "forbid")}
    return _generator(options).steered(**rules)


def _renderer(generator: st.TreeGenerator, options: Namespace) -> st.Renderer:
    """The domain's, or one with the run's canvas."""
    if options.domain and generator.renderer:
        return generator.renderer
    if not isinstance(saved := generator.renderer, FormulaRenderer):
        raise st.RunError(
            f"{options.run} was not drawn by the library's typesetter, so it needs its --domain"
        )
    return type(saved)(generator.grammar, saved.canvas, data_dpi=getattr(options, "dpi", None))


def _data(
    options: Namespace, grammar: st.Grammar, renderer: st.Renderer, kind: Kind | None, macros: str | None
) -> st.ImageSet:
    if isinstance(renderer, FormulaRenderer):
        real = formulas.load_formulas(options.data, renderer, kind=kind, macros=macros)
    elif Path(options.data).is_file() and suffix(PACKING.sub("", options.data)) in LISTS:
        trees = tuple(_trees(options.data, grammar))
        pictures, texts = renderer.render(grammar.pack(trees)), tuple(map(str, trees))
        real = st.ImageSet(pictures, texts, trees=trees, framed_for=renderer.settings)
    else:
        real = st.load_images(options.data, renderer)
    if options.skipped and ranks.rank() == 0:
        lines = (f"{place}\t{reason}\n" for place, reason in real.skipped.items())
        options.skipped.write_text("".join(lines), encoding="utf-8", errors="surrogateescape")
    return real


def _listed(path: str, grammar: st.Grammar, macros: str | None = None) -> list[tuple[str, str | st.Tree]]:
    content = sys.stdin.buffer.read() if path == "-" else None
    if not (listed := list(read_list(Path(path), grammar, content, Preamble(macros)))):
        raise st.DataError(f"{path} holds no formula")
    return listed


def _trees(path: str, grammar: st.Grammar, macros: str | None = None) -> list[st.Tree]:
    trees = []
    for place, formula in _listed(path, grammar, macros):
        try:
            trees.append(_parsed(formula, grammar))
        except st.GrammarError as error:
            raise st.DataError(f"{place} of {path}: {error}") from None
    return trees


def _parsed(formula: str | st.Tree, grammar: st.Grammar) -> st.Tree:
    return grammar.parse(formula) if isinstance(formula, str) else formula
