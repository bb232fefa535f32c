"""Runs that are interrupted, and what they leave behind."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import seqgan_trees as st
from seqgan_trees.training import recorder

from toys import BOXES, StripRenderer, opinionated_policy

QUICK = st.Config(max_length=6, rounds=2, batch_size=32, critic_samples=32)
GAME = replace(QUICK, warm_start=False)


@pytest.fixture(autouse=True)
def _save_every_iteration(monkeypatch):
    monkeypatch.setattr(recorder, "PATIENCE", 0)


def make_trainer(out, config=GAME, grammar=BOXES, **settings):
    torch.manual_seed(0)
    renderer = StripRenderer(grammar)
    real = renderer.render(st.Sampler(grammar, 6).sample(opinionated_policy(grammar), 200).words)
    return st.Trainer(grammar, renderer, real, out=out, config=config, **settings)


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("config", "estimator"),
    [
        (replace(QUICK, reader="search", reading_share=0.3), lambda: None),
        (replace(QUICK, reader="network", reading_share=0.4), lambda: None),
        (
            replace(GAME, dropout=True, critic_head_start=1, critic_reset=True),
            lambda: st.MonteCarloEstimator(2),
        ),
    ],
    ids=["search", "network", "game"],
)
def test_a_run_that_is_resumed_after_every_iteration_equals_one_that_never_stopped(
    tmp_path, config, estimator
):
    whole = make_trainer(tmp_path / "whole", config, estimator=estimator())
    whole.fit(iterations=7, progress=False)
    for _ in range(7):
        part = make_trainer(
            tmp_path / "parts", config, estimator=estimator(), resume=True, callbacks=[interrupt]
        )
        with pytest.raises(KeyboardInterrupt):
            part.fit(iterations=7, progress=False)
    make_trainer(tmp_path / "parts", config, estimator=estimator(), resume=True).fit(progress=False)
    assert (
        len(
            {
                next(iter(row.keys() - {"iteration"} & {"read_exactly", "policy_loss", "reward"}))
                for row in whole.history
            }
        )
        == 1 + 2 * config.warm_start
    )
    for name in ("metrics.jsonl", "samples.png", "run.json"):
        assert (tmp_path / "whole" / name).read_bytes() == (tmp_path / "parts" / name).read_bytes()
    assert st.load(tmp_path / "parts").sample(200, 0) == whole.sample(200, 0)


def test_a_killed_command_resumes_with_its_own_settings(tmp_path, pictures):
    (tmp_path / "settings.toml").write_text(
        "warm_start = false\nrounds = 3\nbatch_size = 16\ncritic_samples = 8\nseed = 4"
    )

    def command(run, *options):
        return [sys.executable, "-m", "seqgan_trees", "train", pictures, "--out", tmp_path / run, *options]

    first = "--config", tmp_path / "settings.toml", "--iterations", "8"
    subprocess.run(command("whole", *first), check=True)
    with subprocess.Popen(command("killed", *first)) as process:
        while process.poll() is None and not (tmp_path / "killed/checkpoint.npz").exists():
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    subprocess.run(command("killed", "--resume"), check=True)
    assert (tmp_path / "whole/metrics.jsonl").read_text() == (tmp_path / "killed/metrics.jsonl").read_text()
    assert st.load(tmp_path / "whole").sample(50, 0) == st.load(tmp_path / "killed").sample(50, 0)


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    shrink = [lambda *_: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))]
    try:
        with pytest.raises(st.RunError, match=r"checkpoint.npz cannot be written: File too large"):
            make_trainer(tmp_path, callbacks=shrink).fit(iterations=3, progress=False)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.glob("*.draft"))
    resumed, whole = make_trainer(tmp_path, resume=True), make_trainer(None)
    assert len(resumed.history) == 1
    for trainer in (resumed, whole):
        trainer.fit(iterations=3, progress=False)
    assert resumed.history == whole.history


def test_two_trainers_cannot_share_a_folder(tmp_path):
    def intrude(*_):
        with pytest.raises(st.RunError, match="another trainer is at work"):
            make_trainer(tmp_path, resume=True)

    first = make_trainer(tmp_path, callbacks=[intrude])
    first.fit(iterations=1, progress=False)
    make_trainer(tmp_path, resume=True).fit(iterations=2, progress=False)
    with pytest.raises(st.RunError, match="another trainer has gone on"):
        first.fit(iterations=1, progress=False)
    assert len((tmp_path / "metrics.jsonl").read_text().splitlines()) == 2


def test_only_the_same_run_resumes(tmp_path):
    make_trainer(tmp_path).fit(iterations=1, progress=False)
    with pytest.raises(st.RunError, match="seed was 0, and is now 1"):
        make_trainer(tmp_path, resume=True, seed=1)
    with pytest.raises(st.RunError, match=r"config.rounds was 2, and is now 3"):
        make_trainer(tmp_path, replace(GAME, rounds=3), resume=True)
    with pytest.raises(st.RunError, match=r"data.count was 200"):
        st.Trainer(
            BOXES,
            StripRenderer(BOXES),
            torch.eye(12, 30).expand(9, 1, 12, 30).byte(),
            out=tmp_path,
            resume=True,
            config=GAME,
        )
    st.export(tmp_path, tmp_path / "small")
    with pytest.raises(st.RunError, match="no checkpoint to resume from"):
        make_trainer(tmp_path / "small", resume=True)
    (tmp_path / "checkpoint.npz").write_bytes((tmp_path / "checkpoint.npz").read_bytes()[:-99])
    with pytest.raises(st.RunError, match="may be damaged"):
        make_trainer(tmp_path, resume=True)


@pytest.mark.parametrize(
    ("render", "message"),
    [
        (lambda words: 1 / 0, "StripRenderer.render raised ZeroDivisionError"),
        (lambda words: time.sleep(600), "StripRenderer.render hangs"),
        (lambda words: None, "must return torch.uint8"),
    ],
)
def test_a_faulty_renderer_stops_the_run_and_leaves_it_whole(tmp_path, render, message):
    spoil = [lambda trainer, _: setattr(trainer.renderer, "render", render)]
    with pytest.raises(st.RenderError, match=message):
        make_trainer(tmp_path, replace(GAME, render_timeout=2), callbacks=spoil).fit(
            iterations=3, progress=False
        )
    assert len(make_trainer(tmp_path, resume=True).history) == 1


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


NASTY = '"><script src=x>&amp;'
HOSTILE = st.ArityGrammar([st.Symbol(f"{NASTY}{symbol.name}", symbol.arity) for symbol in BOXES.alphabet])


def test_the_report_is_self_contained_and_keeps_names_as_text(tmp_path):
    trainer = make_trainer(tmp_path, grammar=HOSTILE)
    trainer.fit(iterations=2, progress=False)
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "script" not in dict(page.tags)
    assert [fields["src"][:14] for _, fields in page.tags if {"src", "href"} & fields.keys()] == [
        "data:image/png"
    ]
    assert all(part in page.text for part in (f"{NASTY}dot", "a fresh critic tells", "Symbol frequencies"))
    flags = {"iteration", "kept", "gained", "collapsed"}
    assert all(name in page.text for name in trainer.history[0].keys() - flags)


def test_a_notebook_shows_trees_and_samples_as_pictures(tmp_path):
    trainer = make_trainer(tmp_path, grammar=HOSTILE)
    trainer.fit(iterations=1, progress=False)
    samples = trainer.sample(3, seed=0)
    alts = [fields["alt"] for tag, fields in Page(samples._repr_html_()).tags if tag == "img"]
    assert alts == [HOSTILE.to_text(tree) for tree in samples]
    assert Page(samples[0]._repr_svg_()).text == "".join(node.symbol.name for node in samples[0])
    assert st.load(tmp_path).sample(3)._repr_html_().count("<svg") == 3
    assert st.load("arxiv").sample(3)._repr_html_().count("<img") == 3


def test_tensorboard_gets_every_row(tmp_path):
    trainer = make_trainer(None, callbacks=[st.TensorBoard(tmp_path)])
    trainer.fit(iterations=2, progress=False)
    events = EventAccumulator(str(tmp_path)).Reload().Scalars("entropy")
    assert [event.value for event in events] == pytest.approx([row["entropy"] for row in trainer.history])


def test_the_saved_checkpoint_of_format_1_resumes(tmp_path):
    shutil.copytree(Path(__file__).parent / "runs" / "format-1-checkpoint", tmp_path, dirs_exist_ok=True)
    saved = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    trainer = small_trainer(tmp_path, resume=True)
    assert trainer.sample(50, 0) == st.load(tmp_path).sample(50, 0)
    trainer.fit(iterations=3, progress=False)
    assert (trainer.history[:2], len(trainer.history)) == (saved, 3)


def small_trainer(out, **settings):
    parts = {
        "policy": st.GRUPolicy(5, hidden=2),
        "critic": st.DenseCritic(StripRenderer.shape, [1]),
        "estimator": st.MonteCarloEstimator(2),
    }
    return st.Trainer(
        BOXES,
        StripRenderer(BOXES),
        [BOXES.decode([3, 0, 1]), BOXES.decode([2, 0])],
        out=out,
        config=GAME,
        **parts,
        **settings,
    )
