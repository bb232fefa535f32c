import pytest
import torch

from seqgan_trees import formulas

from toys import BOXES, StripRenderer


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture
def strips():
    return StripRenderer(BOXES)


@pytest.fixture(scope="session")
def thesis():
    return formulas.thesis_grammar()


@pytest.fixture(scope="session")
def typeset(thesis):
    return formulas.TypesetRenderer(thesis)
