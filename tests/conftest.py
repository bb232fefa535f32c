import os
import shutil

import pytest
import torch
from PIL import Image

from seqgan_trees import formulas

from toys import BOXES, StripRenderer


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        missing = [program for program in marker.args if not shutil.which(program)]
        if missing and not os.environ.get("CI"):
            pytest.skip(f"needs {' and '.join(missing)}")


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
    return formulas.TypesetRenderer(thesis, formulas.Canvas())


@pytest.fixture(scope="session")
def arxiv():
    return formulas.arxiv_grammar()


@pytest.fixture(scope="session")
def pictures(typeset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    for index, ink in enumerate(formulas.stand_in_images(typeset, 40)):
        Image.fromarray(255 - ink[0].numpy()).save(folder / f"{index}.png")
    return folder
