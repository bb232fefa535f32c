"""A reader of one's own, and what a run says of its parts and choices."""

from dataclasses import replace

import pytest

import seqgan_trees as st
from seqgan_trees.runs import kinds

from toys import BOXES, BarReader, random_trees

QUICK = st.Config(max_length=6, rounds=1, batch_size=32, critic_samples=32)
TREES = random_trees(BOXES, 300, 6, seed=0)


def test_a_reader_of_ones_own_is_trained_with_saved_and_loaded(tmp_path, strips):
    real = strips.render(BOXES.pack(TREES))
    real[7] = 0
    trainer = st.Trainer(BOXES, strips, real, reader=BarReader(0.75), config=QUICK, out=tmp_path)
    trainer.fit(iterations=5, progress=False)
    assert trainer.real.words == {row: BOXES.encode(tree) for row, tree in enumerate(TREES) if row != 7}
    assert [row.get("read_roughly") for row in trainer.history[:3]] == [255 / 256, 299 / 300, None]
    with pytest.raises(st.RunError, match=r"reader is a toys.BarReader; .* reader=\.\.\."):
        st.load(tmp_path)
    generator = st.load(tmp_path, reader=BarReader())
    assert generator.readings(real[6:8], strips) == [(TREES[6], 0.75), (None, 0)]
    with pytest.raises(st.ConfigError, match="pass it"):
        generator.readings(real)
    with pytest.raises(st.RunError, match="other settings: readers"):
        st.Trainer(BOXES, strips, real, config=QUICK, out=tmp_path, resume=True)


def test_a_registered_class_opens_by_itself(tmp_path, strips, monkeypatch):
    monkeypatch.setattr(kinds, "KINDS", dict(kinds.KINDS))
    st.register(BarReader)
    real = strips.render(BOXES.pack(TREES))
    st.Trainer(BOXES, strips, real, reader=BarReader(0.75), config=QUICK, out=tmp_path).fit(
        iterations=3, progress=False
    )
    assert st.load(tmp_path).readings(real[:1], strips) == [(TREES[0], 0.75)]


@pytest.mark.filterwarnings("ignore:no picture has been read")
def test_doubtful_readings_teach_nothing(strips):
    trainer = st.Trainer(
        BOXES, strips, strips.render(BOXES.pack(TREES)), reader=BarReader(0.25), config=QUICK
    )
    trainer.fit(iterations=3, progress=False)
    assert not trainer.real.words


def test_two_readers_are_refused(strips):
    with pytest.raises(st.ConfigError, match="asks for the reader 'search'"):
        st.Trainer(BOXES, strips, TREES, reader=BarReader(), config=replace(QUICK, reader="search"))


def test_what_was_chosen_is_printed_and_what_was_given_is_not(strips, capsys):
    real = strips.render(BOXES.pack(TREES))
    trainer = st.Trainer(BOXES, strips, real, critic=st.DenseCritic(strips.shape), config=st.Config(rounds=1))
    trainer.fit(iterations=2)
    printed = capsys.readouterr().err
    assert all(part in printed for part in ("max_length  41", "15 of the 300", "width 64", "SearchReader"))
    assert "Critic" not in printed


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (
            {"estimator": st.MonteCarloEstimator(2)},
            {"estimator": st.MonteCarloEstimator(50)},
            "rollouts was 2",
        ),
        ({}, {"estimator": st.ValueEstimator(5, td_lambda=0.5)}, "td_lambda was 0.8"),
        ({}, {"critic": st.PatchCritic((1, 12, 30), patch_radius=3)}, "patch_radius was 6"),
    ],
)
def test_a_part_with_other_settings_cannot_resume(tmp_path, strips, first, second, message):
    config = replace(QUICK, warm_start=False)
    st.Trainer(BOXES, strips, TREES, config=config, out=tmp_path, **first).fit(iterations=1, progress=False)
    with pytest.raises(st.RunError, match=message):
        st.Trainer(BOXES, strips, TREES, config=config, out=tmp_path, resume=True, **second)
