"""Two processes on loopback."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import seqgan_trees as st

import rank_script
from toys import LOOPBACK, torchrun


def script(*arguments):
    result = torchrun(rank_script.__file__, *arguments)
    assert result.returncode == 0, result.stderr


def rows(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def test_the_averaged_gradient_is_that_of_one_process_on_the_joined_batch(tmp_path):
    script("save_gradients", tmp_path)
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    for name, alone in rank_script.gradients().items():
        assert first[name].equal(second[name]), name
        assert (first[name] - alone).norm() < 1e-4 * alone.norm(), name


@pytest.mark.parametrize("reader", ["search", "network"])
def test_ranks_share_the_work_of_every_phase_and_hold_one_model(tmp_path, reader):
    script("train", tmp_path, reader)
    assert {"read_exactly", "policy_loss", "reward"} <= set().union(*rows(tmp_path / "run"))
    with np.load(tmp_path / "state-0") as first, np.load(tmp_path / "state-1") as second:
        assert all(np.array_equal(first[name], second[name]) for name in first)
    alone = rank_script.make_trainer(replace(rank_script.QUICK, reader=reader))
    alone.fit(iterations=7, progress=False)
    assert 0.3 < int((tmp_path / "drawn-1").read_text()) / alone.renderer.drawn < 0.9


def test_killing_a_rank_ends_the_job_and_the_run_resumes_with_any_number(tmp_path):
    assert torchrun(rank_script.__file__, "train", tmp_path, "network", 1, 2).returncode != 0
    assert len(st.load(tmp_path / "run").sample(3)) == 3

    def stop(*_):
        raise KeyboardInterrupt

    config = replace(rank_script.QUICK, reader="network", critic_reset=True)
    alone = rank_script.make_trainer(config, out=tmp_path / "run", resume=True)
    assert len(before := list(alone.history)) in (1, 2)
    alone.callbacks.append(stop)
    with pytest.raises(KeyboardInterrupt):
        alone.fit(progress=False)
    script("train", tmp_path, "network")
    assert rows(tmp_path / "run")[: len(before) + 1] == alone.history
    assert len(rows(tmp_path / "run")) == 7


def test_a_rank_that_loses_the_other_stops_by_itself(tmp_path):
    command = [sys.executable, rank_script.__file__, "train_in_own_group", tmp_path, "search", "1", "2"]
    first, second = (
        subprocess.Popen(
            command, env=os.environ | LOOPBACK | {"RANK": rank}, stderr=subprocess.PIPE, text=True
        )
        for rank in "01"
    )
    second.communicate(timeout=300)
    assert "rank 0 has lost touch with another" in first.communicate(timeout=300)[1]
    assert len(rows(tmp_path / "run")) == 2


def test_ranks_that_are_set_up_differently_are_refused():
    assert "but seed was 0, and is now 1" in torchrun(rank_script.__file__, "differ").stderr


def test_the_command_trains_under_torchrun(tmp_path, pictures):
    (tmp_path / "settings.toml").write_text("warm_start = false\nrounds = 1\nbatch_size = 16")
    options = "--out", tmp_path / "run", "--config", tmp_path / "settings.toml", "--iterations", 2
    result = torchrun("-m", "seqgan_trees", "train", pictures, *options)
    assert (result.returncode, result.stderr.count("Training on 40 pictures")) == (0, 1), result.stderr
    assert len(rows(tmp_path / "run")) == 2


LEAVING = """
import atexit, pathlib, sys, time

@atexit.register  # first in, so last to run
def count_threads():
    for _ in range(500):  # /proc lists a thread for a moment after its end
        if left := sum(thread.exists() for thread in ours):
            time.sleep(0.01)
    print(f"left behind: {left}")

from torch import distributed
from seqgan_trees.runtime import ranks

if sys.argv[1] != "library":
    distributed.init_process_group("gloo")
threads = pathlib.Path("/proc/self/task")
others = set(threads.iterdir())
with ranks.together():
    ranks.gathered(1)
ours = [thread for thread in set(threads.iterdir()) - others if "gloo" in (thread / "comm").read_text()]
assert ours
if sys.argv[1] == "tidy script":
    distributed.destroy_process_group()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
@pytest.mark.parametrize("starter", ["library", "script", "tidy script"])
def test_no_thread_outlives_python_since_it_would_abort_the_rank(tmp_path, starter):
    (tmp_path / "leave.py").write_text(LEAVING)
    result = torchrun(tmp_path / "leave.py", starter)
    assert (result.returncode, result.stdout.count("left behind: 0")) == (0, 2), result.stdout + result.stderr
    assert "Traceback" not in result.stderr


def test_a_job_that_torchrun_restarts_goes_on_from_its_checkpoint(tmp_path):
    result = torchrun("--max-restarts=1", rank_script.__file__, "train", tmp_path, "search", 1, 2)
    assert (result.returncode, len(rows(tmp_path / "run"))) == (0, 7), result.stderr
