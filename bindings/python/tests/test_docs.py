"""The examples in the docstrings, the README, the manual and the notebook."""

import doctest
import importlib
import json
import pathlib
import pkgutil
import re

import numpy as np
import pytest

import cntk as C

ROOT = pathlib.Path(__file__).parents[3]
MODULES = [
    "cntk",
    *(module.name for module in pkgutil.walk_packages(C.__path__, "cntk.") if "._core" not in module.name),
]


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    assert doctest.testmod(importlib.import_module(name), extraglobs={"C": C, "np": np, "pathlib": pathlib}).failed == 0


def blocks(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL))


def test_readme_learns_xor(script):
    assert float(script(blocks("README.md")).split()[-1]) < 0.01


def test_manual(script):
    assert "Finished Epoch[3]" in script(blocks("docs/python.md"))


def test_the_manuals_gpt_learns_its_lines(script):
    assert script(blocks("docs/transformers.md")).startswith("b' be or not to be\\n'\nb' is the question\\n'")


def test_the_page_for_pytorch_users_learns(script):
    assert float(script(blocks("docs/from-pytorch.md")).split()[0]) < 0.1


def test_notebook_learns(script):
    cells = json.loads((ROOT / "examples/tour.ipynb").read_text())["cells"]
    printed = script("\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"))
    assert [float(error) < 0.05 for error in re.findall(r"test error ([\d.]+)", printed)] == [True, True]
