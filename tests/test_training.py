import json
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import seqgan_trees as st

from toys import BOXES, StripRenderer, read

QUICK = st.Config(
    max_length=4, warm_start=False, rounds=1, batch_size=64, critic_samples=64, critic_batch_size=64
)
TARGET = {"beside dot ring": 3, "frame frame ring": 1}


def make_trainer(config=QUICK, grammar=BOXES, **settings):
    renderer = StripRenderer(grammar)
    real = renderer.render(grammar.pack(read(grammar, word) for word in Counter(TARGET).elements()))
    return st.Trainer(grammar, renderer, real, config=config, **settings)


def fitted(iterations=2, *arguments, **settings):
    trainer = make_trainer(*arguments, **settings)
    trainer.fit(iterations=iterations, progress=False)
    return trainer


def steps_of(optimiser):
    return int(next(iter(optimiser.state.values()))["step"])


def test_the_policy_learns_the_trees_behind_the_pictures():
    wanted = [read(BOXES, word) for word in TARGET]
    before, after = (Counter(trainer.sample(1000, seed=0)) for trainer in (make_trainer(), fitted(120)))
    assert sum(before[tree] for tree in wanted) < 150
    assert sum(after[tree] for tree in wanted) > 700


def test_one_seed_gives_one_result_however_the_work_is_split():
    state = torch.get_rng_state()
    whole, parts, other = fitted(3, seed=1), fitted(1, seed=1), fitted(3, seed=2)
    assert torch.equal(torch.get_rng_state(), state)
    parts.sample(5)
    torch.rand(3)
    parts.fit(iterations=2, progress=False)
    assert whole.history == parts.history != other.history
    assert whole.sample(200, seed=0) == parts.sample(200, seed=0) != whole.sample(200, seed=1)
    assert whole.sample(200) != whole.sample(200)


def test_a_time_limit_ends_with_a_whole_iteration():
    trainer = make_trainer()
    trainer.fit(minutes=1e-9, iterations=50, progress=False)
    assert [row["iteration"] for row in trainer.history] == [1]


def test_the_schedule_is_that_of_algorithm_8_1():
    events = []

    class Noting(st.MonteCarloEstimator):
        def update_policy(self, policy):
            events.append("update_policy")
            super().update_policy(policy)

    config = replace(QUICK, policy_steps=3, critic_steps=2, critic_growth=10, critic_growth_interval=2)
    trainer = make_trainer(config, estimator=Noting())
    trainer.game.policy_step = lambda: events.append("policy") or {"reward": 0}
    trainer.game.critic_step = lambda count: events.append(count) or {"critic_accuracy": 0}
    trainer.fit(iterations=3, progress=False)
    assert events == ["update_policy"] + [
        event for n in (64, 64, 74) for event in ["policy"] * 3 + [n, n, "update_policy"]
    ]


@pytest.mark.parametrize(("reset", "steps"), [(False, 12), (True, 4)])
def test_a_reset_critic_starts_afresh(reset, steps):
    trainer = make_trainer(replace(QUICK, critic_reset=reset, critic_epochs=2))
    torch.nn.init.constant_(trainer.critic.head[-1].bias, 5)
    trainer.fit(iterations=3, progress=False)
    assert steps_of(trainer.game.critic_optimiser) == steps
    assert (trainer.critic.head[-1].bias < 1) == reset


def test_a_renderer_is_never_asked_for_an_empty_batch():
    trainer, sizes = make_trainer(replace(QUICK, critic_batch_size=1)), []
    render = trainer.renderer.render
    trainer.renderer.render = lambda words: sizes.append(len(words)) or render(words)
    trainer.game.critic_step(4)
    assert sizes == [1] * 4


@pytest.mark.parametrize(("each_position", "steps"), [(False, 2), (True, 8)])
def test_updates_come_by_word_or_by_position(each_position, steps):
    trainer = fitted(1, replace(QUICK, policy_steps=2, update_each_position=each_position))
    assert steps_of(trainer.game.policy_optimiser) == steps


@pytest.mark.parametrize("constrained", [True, False])
def test_a_saved_run_samples_as_its_trainer_does(tmp_path, constrained):
    trainer = fitted(
        2, replace(QUICK, constrained=constrained), out=tmp_path, policy=st.GRUPolicy(5, dropout=0.5)
    )
    assert st.load(tmp_path).sample(300, seed=4) == trainer.sample(300, seed=4)
    assert st.load(tmp_path).sample(0) == []
    assert [
        json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()
    ] == trainer.history
    assert Image.open(tmp_path / "samples.png").size == (284, 80)


def test_a_run_of_format_1_opens():
    folder = Path(__file__).parent / "runs" / "format-1"
    generator = st.load(folder)
    assert [generator.grammar.to_text(tree) for tree in generator.sample(20, seed=0)] == (
        (folder / "samples.txt").read_text().splitlines()
    )


def test_a_run_with_classes_of_ones_own_asks_for_them(tmp_path):
    class Grammar(st.ArityGrammar): ...

    class GRUPolicy(st.GRUPolicy): ...

    grammar = Grammar(BOXES.alphabet)
    trainer = fitted(1, grammar=grammar, policy=GRUPolicy(5), out=tmp_path)
    with pytest.raises(st.RunError, match=r"grammar=\.\.\."):
        st.load(tmp_path)
    with pytest.raises(st.RunError, match=r"policy=\.\.\."):
        st.load(tmp_path, grammar=grammar)
    with pytest.raises(st.RunError, match="in the run's order"):
        st.load(tmp_path, grammar=Grammar(list(BOXES.alphabet)[::-1]), policy=GRUPolicy(5))
    assert st.load(tmp_path, grammar=grammar, policy=GRUPolicy(5)).sample(50, 0) == trainer.sample(50, 0)


def test_a_run_is_never_overwritten(tmp_path):
    late = make_trainer(out=tmp_path)
    fitted(1, out=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for clash in (lambda: make_trainer(out=tmp_path), lambda: late.fit(iterations=1, progress=False)):
        with pytest.raises(st.RunError, match="already holds a run"):
            clash()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("run.json", lambda content: content[:50], "cannot be read"),
        ("run.json", lambda content: content.replace(b'"format": 1', b'"format": 99'), "has format 99"),
        ("policy.npz", lambda content: content[:500], "cannot be read"),
        ("policy.npz", lambda content: b"", "cannot be read"),
    ],
)
def test_a_damaged_or_newer_run_says_so(tmp_path, name, damage, message):
    shutil.copytree(Path(__file__).parent / "runs" / "format-1", tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(st.RunError, match=message):
        st.load(tmp_path)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: st.Config(batch_size=0), "batch_size must be a positive integer"),
        (lambda: st.Config(reward="D"), "reward must be one of probability"),
        (lambda: st.Config(baseline="average"), "baseline must be a number or 'mean'"),
        (lambda: st.Config(policy_learning_rate=float("nan")), "policy_learning_rate"),
        (lambda: st.Config(frequencies={"dot": 0}), "that of 'dot' is 0"),
        (lambda: make_trainer(replace(QUICK, frequencies={"dot": 1})), "differs in beside, frame"),
        (lambda: make_trainer().fit(), "positive minutes or iterations"),
        (lambda: make_trainer().fit(iterations=2.5), "positive minutes or iterations"),
        (lambda: make_trainer().sample(-1), "cannot be negative"),
        (lambda: make_trainer().sample(1, temperature=0), "temperature must be a positive number"),
        (lambda: st.Config(constrained=False), "True for a warm start"),
        (lambda: st.Config(held_out=1), "held_out must be"),
        (lambda: st.ValueEstimator(5, td_lambda=2), "between 0 and 1"),
        (lambda: st.MonteCarloEstimator(0), "at least 1"),
        (lambda: st.Trainer(BOXES, StripRenderer(BOXES), []), "no real pictures"),
        (
            lambda: st.Trainer(BOXES, StripRenderer(BOXES), torch.zeros(3, 1, 9, 9)),
            r"torch.float32 of \(1, 9, 9\)",
        ),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(st.SeqGANError, match=message):
        mistake()


def test_a_loss_that_is_not_finite_stops_the_run_and_leaves_it_whole(tmp_path):
    trainer = fitted(1, out=tmp_path)
    torch.nn.init.constant_(trainer.critic.head[-1].bias, torch.nan)
    with pytest.raises(st.RunError, match="loss is nan"):
        trainer.fit(iterations=1, progress=False)
    assert st.load(tmp_path).sample(50, 0) == trainer.sample(50, 0)


def test_a_collapse_is_reported_and_the_better_policy_kept(tmp_path, strips):
    config = replace(QUICK, max_length=6, held_out=0.3)
    real = strips.render(make_trainer(config).generator.words(600))
    trainer = st.Trainer(BOXES, strips, real, config=config, out=tmp_path)
    trainer.fit(iterations=1, progress=False)
    before = trainer.sample(200, seed=0)
    trainer.policy.set_output_bias(torch.tensor([500.0, 0, 0, 0, 0]))
    with pytest.warns(UserWarning, match="has collapsed.* keeps the policy of iteration 1 of 4"):
        trainer.fit(iterations=3, progress=False)
    assert [(row["kept"], row["collapsed"]) for row in trainer.history] == [(1, 0), (0, 1), (0, 1), (0, 1)]
    assert st.load(tmp_path).sample(200, seed=0) == before


def test_the_critic_never_trains_on_the_held_out_pictures():
    marked = torch.zeros(200, *StripRenderer.shape, dtype=torch.uint8)
    marked[:, 0, -1, -1] = torch.arange(1, 201)
    trainer = st.Trainer(BOXES, StripRenderer(BOXES), marked, config=replace(QUICK, held_out=0.2))
    seen, loss = set(), trainer.critic.loss
    trainer.critic.loss = lambda images, labels: (
        seen.update(images[:, 0, -1, -1].tolist()) or loss(images, labels)
    )
    for _ in range(3):
        trainer.game.critic_step(200)
    assert len(seen - {0}) == 160


def test_an_export_is_half_the_size_and_nearly_the_same_policy(tmp_path):
    trainer = fitted(1, out=tmp_path / "run")
    st.export(tmp_path / "run", tmp_path / "small")
    sizes = [(tmp_path / name / "policy.npz").stat().st_size for name in ("run", "small")]
    assert sizes[1] < 0.55 * sizes[0]
    pairs = zip(st.load(tmp_path / "small").sample(200, 0), trainer.sample(200, 0), strict=True)
    assert sum(ours == theirs for ours, theirs in pairs) > 195
    with pytest.raises(st.RunError, match="already holds a run"):
        st.export(tmp_path / "run", tmp_path / "small")


def test_settings_may_be_numpys_numbers_and_a_batch_must_fit_in_memory(strips, tmp_path):
    config = st.Config(batch_size=np.int64(8), momentum=[0, 0.9], rounds=1, warm_start=False, max_length=4)
    real = strips.render(torch.tensor([[0], [1]]))
    st.Trainer(BOXES, strips, real, config=config, out=tmp_path).fit(iterations=np.int64(1), progress=False)
    assert json.loads((tmp_path / "run.json").read_text())["config"]["momentum"] == [0.0, 0.9]
    with pytest.raises(st.ConfigError, match="batch_size must be a positive integer up to"):
        st.Config(batch_size=100_000_000)
