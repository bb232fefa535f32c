"""What test_ranks.py runs in each process: `python rank_script.py NAME ARGUMENT…` calls the function NAME."""

import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

import torch

import seqgan_trees as st
from seqgan_trees.readers.wake_sleep import WakeSleep
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.optimiser import descend
from seqgan_trees.runtime.state import encode
from seqgan_trees.training import recorder
from seqgan_trees.training.maximum_likelihood import MaximumLikelihood, Recipe

from toys import BOXES, StripRenderer, opinionated_lstm, random_trees

QUICK = st.Config(max_length=6, rounds=2, batch_size=32, critic_samples=32, reading_share=0.3)
WORDS = BOXES.pack(random_trees(BOXES, 32, 6, seed=0))
PICTURES = StripRenderer(BOXES).render(WORDS)


def make_trainer(config=QUICK, **settings):
    real = StripRenderer(BOXES).render(BOXES.pack(random_trees(BOXES, 200, 6, seed=1)))
    return st.Trainer(BOXES, StripRenderer(BOXES), real, config=config, device="cpu", **settings)


def flat_gradient(network):
    return torch.cat([weight.grad.flatten() for weight in network.parameters() if weight.requires_grad])


def gradients():
    """Return each network's gradient on one fixed batch, of which every rank takes its share."""
    found = {}
    for objective in ("reinforce", "maligan"):
        torch.manual_seed(0)
        config = replace(QUICK, warm_start=False, objective=objective)
        game = make_trainer(config, policy=opinionated_lstm(BOXES)).game
        game.sampler = FixedSampler(BOXES, 6)
        with ranks.together():
            game.policy_step()
        found[objective], found["values"] = flat_gradient(game.policy), flat_gradient(game.estimator.network)
    torch.manual_seed(0)
    critics = {st.PatchCritic(StripRenderer.shape): PICTURES, st.SequenceCritic(5, dropout=0): WORDS}
    policy, reader = (
        st.LSTMPolicy(BOXES.arities, hidden=8, dropout=0),
        st.StripReader(StripRenderer.shape, BOXES.transcription.size),
    )
    with ranks.together():
        for critic, examples in critics.items():
            loss, _ = critic.loss(ranks.own(examples), ranks.own(torch.arange(32) % 3 == 0))
            descend(torch.optim.SGD(critic.parameters()), loss, "critic")
            found[type(critic).__name__] = flat_gradient(critic)
        for count in (1, 31):  # too few to share, and unequal shares
            pretraining = MaximumLikelihood(policy, st.Sampler(BOXES, 6), WORDS, WORDS, Recipe())
            pretraining._waiting = torch.arange(count)
            pretraining.step(0.5)
            found[f"pretraining on {count}"] = flat_gradient(pretraining._learner)
        stage = WakeSleep(reader, PICTURES, st.ReadingTask(BOXES, StripRenderer(BOXES), 6))
        words = [word[word != st.PAD].tolist() for word in ranks.own(WORDS)]
        stage._practise(PICTURES[:1].expand(len(words), -1, -1, -1), words, 0.001)
        found["reader"] = flat_gradient(reader)
    return found


class FixedSampler(st.Sampler):
    def sample(self, policy, count):
        assert count == len(WORDS) // ranks.size()
        return st.Episodes(ranks.own(WORDS), self)


def save_gradients(folder):
    torch.save(gradients(), Path(folder, f"{os.environ['RANK']}.pt"))


def train(folder, reader, victim=None, last=None):
    """Train to the end, or until the rank `victim` is killed after iteration `last`."""
    recorder.PATIENCE, is_first_attempt = 0, os.environ.get("TORCHELASTIC_RESTART_COUNT", "0") == "0"

    def die(trainer, metrics):
        if (str(trainer.rank), str(metrics["iteration"])) == (victim, last) and is_first_attempt:
            os.kill(os.getpid(), signal.SIGKILL)

    config = replace(QUICK, reader=reader, critic_reset=True)
    trainer = make_trainer(config, out=Path(folder, "run"), resume=True, callbacks=[die])
    drawn = trainer.renderer.drawn
    trainer.fit(iterations=7, progress=False)
    assert st.load(Path(folder, "run"), device="cpu").sample(20, 0) == trainer.sample(20, 0)
    Path(folder, f"state-{trainer.rank}").write_bytes(encode(trainer.phases.state_dict()))
    Path(folder, f"drawn-{trainer.rank}").write_text(str(trainer.renderer.drawn - drawn))


def train_in_own_group(folder, *arguments):
    place = {"rank": int(os.environ["RANK"]), "world_size": 2}
    torch.distributed.init_process_group("gloo", f"file://{folder}/meeting", **place)
    train(folder, *arguments)


def differ():
    make_trainer(seed=int(os.environ["RANK"]))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
