"""The example, the command line and the installed package, as real processes."""

import ast
import json
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import seqgan_trees as st
from seqgan_trees import cli, formulas

ROOT = Path(__file__).parents[1]
SAVED = ROOT / "tests" / "runs" / "format-1"


def python(*arguments, cwd, status=0, **environment):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def test_the_example_runs_on_the_stand_in_without_tex(tmp_path):
    done = python(
        ROOT / "examples/arxiv_formulas.py",
        "--iterations",
        1,
        "--out",
        "run",
        cwd=tmp_path,
        status=3,
        PATH="",
    )
    generator = st.load(tmp_path / "run")
    assert done.stdout.splitlines() == [generator.grammar.to_text(tree) for tree in generator.sample(10, 0)]
    assert "8,000 stand-in pictures" in done.stderr


@pytest.mark.parametrize("name", formulas.PRESETS)
def test_each_preset_trains_with_its_own_settings(name, pictures, thesis, typeset):
    preset = formulas.PRESETS[name]
    small = st.Config(**vars(preset.config) | {"batch_size": 8, "policy_steps": 1, "critic_samples": 16})
    trainer = formulas.Preset(small, preset.frequency_bias).trainer(
        thesis, typeset, st.load_images(pictures, typeset)
    )
    trainer.fit(iterations=1, progress=False)
    assert (trainer.history[0]["reward"] < 0) == (name == "thesis-5")
    assert (trainer.config.frequencies is None) == (name == "thesis-1")


def test_the_example_and_the_command_train_the_same_run(pictures, tmp_path):
    options = ("--preset", "thesis-1", "--iterations", "1", "--seed", "3", "--out")
    python(ROOT / "examples/arxiv_formulas.py", "--data", pictures, *options, "a", cwd=tmp_path, status=3)
    with pytest.raises(SystemExit, match="3"):  # one iteration of the game learns nothing
        cli.main(["train", str(pictures), *options, str(tmp_path / "b")])
    for name in ("run.json", "metrics.jsonl", "samples.png"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_sample_prints_the_same_trees_in_every_format(capsys):
    def lines(form):
        cli.main(["sample", str(SAVED), "-n", "20", "--seed", "0", "--format", form])
        return capsys.readouterr().out.splitlines()

    trees = st.load(SAVED).sample(20, 0)
    assert lines("latex") == (SAVED / "samples.txt").read_text().splitlines()
    assert lines("tree") == [str(tree) for tree in trees]
    assert [json.loads(line)["symbol"] for line in lines("json")] == [tree.symbol.name for tree in trees]


def test_the_packages_generator_writes_varied_formulas_that_fit(capsys):
    cli.main(["sample", "arxiv", "-n", "300", "--seed", "0"])
    lines, generator = capsys.readouterr().out.splitlines(), st.load("arxiv")
    assert lines == [generator.grammar.to_text(tree) for tree in generator.sample(300, 0)]
    assert len(set(lines)) > 295
    assert 0.7 < sum("=" in line for line in lines) / 300 < 0.98
    images = formulas.TypesetRenderer(generator.grammar).render(
        generator.grammar.pack(generator.sample(300, 0))
    )
    assert images[..., 0].any(2).sum() < 6
    assert sum(file.stat().st_size for file in (ROOT / "seqgan_trees/formulas/trained").iterdir()) < 1e7


def test_read_prints_the_formula_in_each_picture(arxiv, tmp_path, capsys):
    texts = [r"E = m c^{2}", r"\frac{d x}{d t} = - \lambda x,", r"F_{\mu \nu} = \partial_{\mu} A_{\nu}"]
    for index, ink in enumerate(formulas.TypesetRenderer(arxiv).render(arxiv.pack(map(arxiv.parse, texts)))):
        Image.fromarray(255 - ink[0].numpy()).save(tmp_path / f"{index}.png")
    cli.main(["read", "arxiv", str(tmp_path), "--min-confidence", "0.5"])
    assert capsys.readouterr().out.splitlines() == texts
    cli.main(["read", "arxiv", str(tmp_path / "0.png"), "--format", "tree", "--names"])
    assert capsys.readouterr().out == "0.png\tequal(E, product(m, superscript(c, 2)))\n"
    with pytest.raises(SystemExit, match="has no reader"):
        cli.main(["read", str(SAVED), str(tmp_path)])


def test_evaluate_prints_its_figures(pictures, capsys):
    cli.main(["evaluate", "arxiv", str(pictures)])
    assert float(re.search(r"critic accuracy +(\S+)", capsys.readouterr().out)[1]) > 0.7


def test_a_mistake_gets_one_line_and_a_closed_pipe_none(tmp_path):
    command = [sys.executable, "-m", "seqgan_trees", "sample"]
    done = subprocess.run([*command, tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        1,
        f"seqgan-trees: {tmp_path} is not a run: it has no run.json\n",
    )
    with subprocess.Popen([*command, SAVED], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.needs("git"))])
def test_an_install_trains_and_samples_outside_the_checkout(source, pictures, tmp_path):
    copy, site = tmp_path / "copy", tmp_path / "site"
    shutil.copytree(
        ROOT / "seqgan_trees", copy / "seqgan_trees", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    offline = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation")
    if source == "wheel":
        python("-m", "pip", "wheel", *offline, copy, cwd=tmp_path)
        [package] = tmp_path.glob("*.whl")
    else:
        for step in ("init -q", "add .", "-c user.name=test -c user.email= commit -qm test"):
            subprocess.run(["git", *step.split()], cwd=copy, check=True)
        package = f"git+{copy.as_uri()}"
    python("-m", "pip", "install", *offline, "--target", site, package, cwd=tmp_path)
    shutil.rmtree(copy)

    command, settings = site / "bin" / "seqgan-trees", {"cwd": tmp_path, "PYTHONPATH": str(site), "PATH": ""}
    python(command, "train", pictures, "--out", "run", "--iterations", 1, **settings)
    assert len(python(command, "sample", "run", "-n", 7, **settings).stdout.splitlines()) == 7
    assert len(python(command, "sample", "arxiv", "-n", 3, **settings).stdout.splitlines()) == 3
    parse = "import seqgan_trees as st; print(st.load('arxiv').grammar.parse('x^2'))"
    assert python("-c", parse, **settings).stdout == "superscript(x, 2)\n"
    assert list(site.glob("seqgan_trees/**/*.nbi")), "the installed copy should be the one that ran"
    assert (site / "seqgan_trees/py.typed").exists()
    assert (site / "seqgan_trees/formulas/typeset/OFL.txt").exists()


def test_fuzzing_with_bounds_checks_finds_only_the_librarys_errors(tmp_path):
    python(
        ROOT / "tests/fuzz.py", 0, 1500, cwd=tmp_path, NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(tmp_path)
    )


@pytest.mark.parametrize("has_home", [True, False])
def test_compiled_code_is_cached_elsewhere_if_the_package_cannot_be_written(tmp_path, has_home):
    shutil.copytree(
        ROOT / "seqgan_trees", tmp_path / "seqgan_trees", ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in a folder's place stops even the superuser, whom permissions do not.
    for folder in [path.parent for path in tmp_path.rglob("__init__.py")]:
        (folder / "__pycache__").touch()
    if not has_home:
        (tmp_path / "home").touch()
    code = "import torch, seqgan_trees.renderers.ink as ink; ink.patches(torch.ones(1, 1, 4, 4).byte(), 1)"
    home = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home"), "NUMBA_CACHE_DIR": ""}
    python("-c", code, cwd=tmp_path, PYTHONPATH=str(tmp_path), **home)
    assert bool(list(tmp_path.rglob("*.nbi"))) == has_home


def test_any_part_of_the_package_can_be_imported_first(tmp_path):
    parts = [part.name for part in pkgutil.iter_modules(st.__path__) if part.name != "__main__"]
    program = """
import importlib, sys
for part in sys.argv[1:]:
    for name in [name for name in sys.modules if name.startswith("seqgan_trees")]:
        del sys.modules[name]
    print(importlib.import_module(f"seqgan_trees.{part}").__name__.partition(".")[2])
"""
    assert "training" in parts
    assert python("-c", program, *parts, cwd=tmp_path).stdout.split() == parts


LAYERS = (
    "errors runtime grammar renderers policies critics rewards readers data runs training checks formulas"
)


def test_imports_point_up_the_list_of_layers():
    layers = LAYERS.split()
    for rank, layer in enumerate(layers):
        for file in (ROOT / "seqgan_trees" / layer).rglob("*.py"):
            modules = [
                n.module for n in ast.walk(ast.parse(file.read_bytes())) if isinstance(n, ast.ImportFrom)
            ]
            used = {f"{module}.".split(".")[1] for module in modules if module.startswith("seqgan_trees")}
            assert used <= set(layers[: rank + 1]), file


def test_a_run_of_another_domain_opens_without_the_formulas(tmp_path):
    code = (
        "import sys, seqgan_trees as st; st.load(sys.argv[1]); print('seqgan_trees.formulas' in sys.modules)"
    )
    assert python("-c", code, SAVED, cwd=tmp_path).stdout == "False\n"
