"""A run that has learned nothing says so everywhere, and one that has learned does not."""

import pytest
import torch
from PIL import Image

import seqgan_trees as st
from seqgan_trees import cli

from toys import BOXES, BarReader, StripRenderer, random_trees

QUICK = st.Config(max_length=6, rounds=1, batch_size=32, critic_samples=32)


def drawn(count, seed, most=6):
    return StripRenderer(BOXES).render(BOXES.pack(random_trees(BOXES, count, most, seed)))


def test_a_run_that_read_and_learned_says_on_what_evidence(tmp_path, strips, capsys, recwarn):
    trainer = st.Trainer(BOXES, strips, drawn(400, 0), reader=BarReader(), config=QUICK, out=tmp_path)
    trainer.fit(iterations=10)
    assert trainer.verdict.text.startswith(
        "the samples resemble the real ones: 100% of the pictures were read"
    )
    assert trainer.verdict.text in capsys.readouterr().err
    assert trainer.verdict.text in (tmp_path / "report.html").read_text().partition("<h2>")[0]
    st.load(tmp_path, reader=BarReader()).sample(1)
    assert not recwarn


@pytest.mark.filterwarnings("ignore:no picture has been read")
@pytest.mark.parametrize("readable", [0, 8])
def test_a_run_that_read_next_to_nothing_has_failed_and_so_say_its_samples(tmp_path, strips, readable):
    real = torch.cat(
        [drawn(readable + 1, 0, most=1)[1:], (255 * (torch.rand(400, *strips.shape) < 0.3)).byte()]
    )
    real[readable:, :, 0, :3], real[readable:, :, 2:, :3] = 0, 0  # no tree starts with a blank
    trainer = st.Trainer(BOXES, strips, real, reader=BarReader(), config=QUICK, out=tmp_path)
    with pytest.warns(
        UserWarning, match=f"learned nothing: {readable // 4}% of the pictures were read; a fresh"
    ):
        trainer.fit(iterations=6, progress=False)
    assert "has learned nothing" in (tmp_path / "report.html").read_text().partition("<h2>")[0]
    for generator in (trainer.generator, st.load(tmp_path, reader=BarReader())):
        with pytest.warns(UserWarning, match="these samples mean little"):
            generator.sample(1)


def test_the_command_fails_on_pictures_of_no_formula(tmp_path, capsys):
    for number in range(24):
        Image.fromarray(torch.randint(256, (4, 20)).byte().numpy()).resize((200, 40)).save(
            tmp_path / f"{number}.png"
        )
    with pytest.raises(SystemExit) as stop:
        cli.main(["train", str(tmp_path), "--out", str(tmp_path / "run"), "--iterations", "3"])
    assert stop.value.code == 3
    assert "learned nothing: 0% of the pictures were read" in capsys.readouterr().err
    cli.main(["sample", str(tmp_path / "run")])
    assert "these samples mean little" in capsys.readouterr().err
