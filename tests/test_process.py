"""The library leaves the user's process as it was, and works in the states that people's processes are in."""

import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import seqgan_trees as st
from seqgan_trees import formulas
from seqgan_trees.renderers.guarded import GuardedRenderer
from seqgan_trees.runs.folder import RunFolder
from seqgan_trees.runtime import threads
from seqgan_trees.runtime.devices import chosen

from toys import BOXES, StripRenderer, draw_boxes, random_trees

on_unix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_threads_sample_what_one_does_and_change_nothing_global():
    generator, state = st.load("arxiv"), torch.get_rng_state()

    def sample(seed):
        return (
            st.load("arxiv").sample(3, seed, partial="x = ?") if seed % 4 == 0 else generator.sample(20, seed)
        )

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(sample, range(12))) == list(map(sample, range(12)))
    assert torch.get_rng_state().equal(state)
    assert torch.backends.cudnn.enabled


def test_importing_sampling_and_reading_leave_the_environment_alone():
    code = """
import os, random, numpy, torch
def state():
    return dict(os.environ), random.getstate(), torch.get_rng_state().tolist(), torch.get_num_threads()
before = state()
import seqgan_trees as st
trees = (generator := st.load("arxiv")).sample(3)
generator.read(generator.renderer.render(generator.grammar.pack(trees[:1])))
assert state() == before
"""
    assert (done := python("-c", code)).returncode == 0, done.stderr


def test_generators_and_errors_can_be_pickled():
    generator = st.load("arxiv")
    assert generator.renderer
    assert pickle.loads(pickle.dumps(generator)).sample(5, 0) == generator.sample(5, 0)
    error = pickle.loads(pickle.dumps(formulas.RejectedFormulasError(["x^1^2"], {0: "why"}, torch.zeros(1))))
    assert (error.reasons, "x^1^2" in str(error)) == ({0: "why"}, True)


def test_reading_does_not_depend_on_the_default_dtype(arxiv):
    [picture] = formulas.TypesetRenderer(arxiv).pictures(arxiv.pack([arxiv.parse("a + b = c")]))
    expected = st.load("arxiv").readings([picture])
    torch.set_default_dtype(torch.float64)
    try:
        [(tree, confidence)] = st.load("arxiv").readings([picture])
    finally:
        torch.set_default_dtype(torch.float32)
    assert [(tree, pytest.approx(confidence, abs=1e-3))] == expected


def test_help_needs_only_ascii_and_a_disabled_compiler_is_named(tmp_path):
    for command in ("train", "read", "sample"):
        assert python("-m", "seqgan_trees", command, "--help", PYTHONIOENCODING="ascii").stdout.isascii()
    (tmp_path / "x.txt").write_text("x")
    done = python(
        "-m", "seqgan_trees", "render", tmp_path / "x.txt", "--out", tmp_path / "x", NUMBA_DISABLE_JIT="1"
    )
    assert done.stderr.endswith("unset NUMBA_DISABLE_JIT\n")
    assert "Traceback" not in done.stderr


def test_auto_falls_back_to_the_cpu_where_a_gpu_cannot_compute(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 100)
    monkeypatch.setenv("LOCAL_RANK", "99")
    with pytest.warns(UserWarning, match="cuda:99.*using the CPU"):
        assert chosen("auto").type == "cpu"
    with pytest.raises(st.ConfigError, match="'meta' cannot be used"):
        chosen("meta")


def test_a_file_that_another_process_has_open_is_replaced_when_it_is_free(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, os.replace

    def as_on_windows(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", as_on_windows)
    RunFolder(tmp_path).write("run.json", b"new")
    assert ((tmp_path / "run.json").read_bytes(), refusals) == (b"new", [])


PAUSED = """
import os, signal, time, torch
import seqgan_trees as st
from seqgan_trees.renderers.guarded import GuardedRenderer

class Pausing(st.Renderer):
    shape = (1, 1, 1)
    def render(self, words):
        print(flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)
        time.sleep(0.1)
        return torch.zeros(1, 1, 1, 1).byte()

GuardedRenderer(Pausing(), 1).render(torch.zeros(1, 1))
"""


@on_unix
def test_a_paused_process_is_no_hung_renderer():
    with subprocess.Popen([sys.executable, "-c", PAUSED], stdout=subprocess.PIPE) as process:
        os.waitpid(process.pid, os.WUNTRACED)
        time.sleep(1.5)
        process.send_signal(signal.SIGCONT)
    assert process.returncode == 0


@on_unix
def test_the_callers_alarm_rings_during_a_render():
    class Slow(StripRenderer):
        def render(self, sequences):
            time.sleep(30)

    def ring(*_):
        raise KeyboardInterrupt

    handler = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            GuardedRenderer(Slow(BOXES), 20).render(torch.zeros(1, 1))
    finally:
        signal.signal(signal.SIGALRM, handler)


def test_a_drawing_function_that_workers_cannot_import_runs_on_one_core(tmp_path, monkeypatch):
    (tmp_path / "fleeting.py").write_text(
        "import time, toys\ndef draw(tree):\n    time.sleep(0.005)\n    return toys.draw_boxes(tree)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    renderer = st.TreeRenderer(BOXES, __import__("fleeting").draw)
    (tmp_path / "fleeting.py").unlink()
    with pytest.warns(UserWarning, match="draw runs on one core") as caught:  # noqa: PT031
        for seed in range(200):
            trees = random_trees(BOXES, 100, 14, seed)
            assert np.array_equal(renderer.render(BOXES.pack(trees))[:, 0], list(map(draw_boxes, trees)))
            if caught:
                break


@pytest.mark.parametrize(("rates", "best"), [({4: 30, 2: 18, 1: 10}, 4), ({4: 1, 2: 18, 1: 10}, 2)])
def test_threads_are_given_up_only_while_fewer_are_faster(monkeypatch, rates, best):
    monkeypatch.setattr(threads, "_rate", rates.get)
    chosen = [4]
    monkeypatch.setattr(torch, "get_num_threads", lambda: chosen[-1])
    monkeypatch.setattr(torch, "set_num_threads", chosen.append)
    with threads.ThreadTuner(enabled=True) as tuner:
        tuner.tune()
        assert chosen[-1] == best
    assert chosen[-1] == 4


def test_progress_in_a_file_takes_a_few_plain_lines(capsys):
    grammar = st.SequenceGrammar(["a", "b"])
    config = st.Config(warm_start=False, rounds=1, batch_size=4, critic_samples=4, max_length=4)
    st.Trainer(grammar, None, [["a", "b"], ["b"]], config=config).fit(iterations=40)
    printed = capsys.readouterr().err
    assert (printed.count("playing"), "\r" in printed) == (11, False)


def test_a_path_in_the_place_of_pictures_is_named(strips):
    with pytest.raises(st.DataError, match=r"st\.load_images"):
        st.Trainer(BOXES, strips, "images/")
