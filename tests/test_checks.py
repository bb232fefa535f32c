"""`st.check` passes the library's own components, and names each planted fault."""

import pytest
import torch
from PIL import Image

import seqgan_trees as st
from seqgan_trees import formulas

from toys import ALGEBRA, BOXES, BarReader, StripRenderer, draw_boxes, needs_tex

SHAPE = (3, 20, 30)


@pytest.mark.parametrize(
    "make",
    [
        lambda: BOXES,
        lambda: ALGEBRA,
        lambda: st.SequenceGrammar(5),
        lambda: st.SequenceGrammar("abc", 4),
        formulas.thesis_grammar,
        formulas.arxiv_grammar,
        lambda: StripRenderer(BOXES),
        lambda: st.TreeRenderer(BOXES, draw_boxes),
        lambda: formulas.TypesetRenderer(formulas.arxiv_grammar()),
        pytest.param(lambda: formulas.PdfLatexRenderer(formulas.thesis_grammar()), marks=needs_tex),
        lambda: st.GRUPolicy(5, dropout=0.2, rectified=True),
        lambda: st.LSTMPolicy(BOXES.arities, hidden=16),
        lambda: st.TransformerPolicy(BOXES.arities, hidden=16, layers=2),
        lambda: st.SequencePolicy(5),
        lambda: st.CNNCritic(SHAPE),
        lambda: st.PatchCritic(SHAPE),
        lambda: st.PatchCritic((1, 100, 130), width=8),
        lambda: st.DenseCritic(SHAPE, (20, 10)),
        lambda: st.SequenceCritic(5),
        st.MonteCarloEstimator,
        st.PrefixEstimator,
        lambda: st.ValueEstimator(5),
    ],
)
def test_the_librarys_components_keep_their_contracts_and_are_left_as_they_were(make):
    component = make()
    weights = [weight.clone() for weight in getattr(component, "parameters", list)()]
    st.check(component)
    assert all(map(torch.equal, weights, getattr(component, "parameters", list)()))


def test_a_policy_and_an_estimator_are_tried_on_the_grammar_given():
    st.check(st.LSTMPolicy(ALGEBRA.arities, hidden=16), ALGEBRA)
    st.check(st.ValueEstimator(6), ALGEBRA)
    with pytest.raises(st.ContractError, match=r"must return torch.float32 of shape \(24, 1, 6\)"):
        st.check(st.GRUPolicy(5), ALGEBRA)


GRAMMAR, RENDERER = (st.ArityGrammar, BOXES.alphabet), (StripRenderer, BOXES)
POLICY, CRITIC, ESTIMATOR = (st.GRUPolicy, 5), (st.DenseCritic, SHAPE), (st.MonteCarloEstimator, 2)


@pytest.mark.parametrize(
    ("kind", "method", "fault", "message"),
    [
        (GRAMMAR, "allowed", lambda right, state, room: right(state, room + 1), "ignores that there is room"),
        (GRAMMAR, "allowed", lambda right, *given: right(*given).float(), "must return torch.bool"),
        (
            GRAMMAR,
            "allowed",
            lambda right, s, room: right(s, room) & (s[:, :1] < 2),
            r"no symbol after the word \[.+\]",
        ),
        (GRAMMAR, "advance", lambda right, state, symbols: right(state, symbols.zero_()), "in place"),
        (GRAMMAR, "finished", lambda right, state: state[:, 0] > 1, "finished must tell"),
        (GRAMMAR, "start", lambda right, batch: right(1), "a row for each of 24"),
        (RENDERER, "render", lambda right, words: right(words) / 255, "must return torch.uint8"),
        (RENDERER, "render", lambda right, words: right(words).numpy(), "from NumPy"),
        (RENDERER, "render", lambda right, words: 255 - right(words), "background must be 0"),
        (RENDERER, "render", lambda right, words: right(words) * 0, "same picture"),
        (RENDERER, "render", lambda right, words: right(words).roll(1, 0), "its own row alone"),
        (RENDERER, "render", lambda right, words: right(words).roll(words.shape[1], 3), "padding changes"),
        (
            RENDERER,
            "render",
            lambda right, w: right(w) + (w >= 0).sum(1).byte().view(-1, 1, 1, 1),
            "after a tree's end",
        ),
        (RENDERER, "render", lambda right, words: right(words[0]), "render.* raised GrammarError"),
        (POLICY, "forward", lambda right, previous, memory: right(previous, memory)[0], "two tensors"),
        (POLICY, "forward", lambda right, previous, memory: right(previous, memory * 0), "step by step"),
        (POLICY, "forward", lambda right, *given: tuple(x.detach() for x in right(*given)), "no gradient"),
        (POLICY, "start", lambda right, batch: right(batch).transpose(0, 1), "batch first"),
        (POLICY, "set_output_bias", lambda right, weights: None, "set_output_bias must set"),
        (CRITIC, "forward", lambda right, images: right(images)[:, None], r"shape \(24,\), not .* \(24, 1\)"),
        (CRITIC, "forward", lambda right, images: right(images).sigmoid(), "leave out the last sigmoid"),
        (CRITIC, "forward", lambda right, images: right(images) - right(images).mean(), "not on the batch"),
        (
            CRITIC,
            "loss",
            lambda right, images, is_real: right(images, ~is_real),
            "raise the verdict on real",
        ),
        (CRITIC, "reset", lambda right: None, "afresh"),
        (ESTIMATOR, "estimate", lambda right, *given: right(*given) + 0.1, "0 after a word's end"),
        (ESTIMATOR, "estimate", lambda right, *given: -right(*given), "the word's reward"),
        (
            ESTIMATOR,
            "baseline",
            lambda _, e, score: score(e.words)[:, None] * e.chosen,
            "biases the gradient",
        ),
    ],
)
def test_a_planted_fault_is_named(kind, method, fault, message):
    component = kind[0](kind[1])

    def faulty(self, *arguments):
        return fault(getattr(kind[0], method).__get__(self), *arguments)

    component.__class__ = type("Mine", (kind[0],), {method: faulty})
    with pytest.raises(st.ContractError, match=f"^Mine: .*{message}"):
        st.check(component)


def test_a_drawing_function_that_uses_chance_is_found_behind_its_memory():
    with pytest.raises(st.ContractError, match="no chance"):
        st.check(st.TreeRenderer(BOXES, lambda tree: Image.effect_noise((8, 8), 50)))


def test_what_cannot_be_checked_says_so():
    with pytest.raises(st.ContractError, match="pass an instance"):
        st.check(st.GRUPolicy)
    renderer = StripRenderer(None)
    with pytest.raises(st.ContractError, match=r"grammar=\.\.\."):
        st.check(renderer)


@pytest.mark.parametrize(
    "make",
    [BarReader, st.SearchReader, lambda: st.StripReader(StripRenderer.shape, BOXES.transcription.size, 16)],
)
def test_readers_keep_their_contract(make, strips):
    st.check(reader := make(), renderer=strips)
    with pytest.raises(st.ContractError, match=r"renderer=\.\.\."):
        st.check(reader)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda readings: [tree for tree, _ in readings], "a list of st.Reading"),
        (lambda readings: readings[1:], "a reading for each"),
        (lambda readings: [one._replace(confidence=95) for one in readings], "from 0 to 1"),
        (lambda readings: [st.Reading(BOXES.decode([3, 0]), 1.0) for _ in readings], "no whole tree"),
        (lambda readings: [st.Reading(ALGEBRA.parse("x = y"), 1.0) for _ in readings], "no symbol named"),
        (lambda readings: readings[1:] + readings[:1], "place in the batch"),
    ],
)
def test_a_readers_planted_fault_is_named(strips, fault, message):
    class Mine(BarReader):
        def read(self, pictures, task):
            return fault(super().read(pictures, task))

    with pytest.raises(st.ContractError, match=f"^Mine: .*{message}"):
        st.check(Mine(), renderer=strips)
