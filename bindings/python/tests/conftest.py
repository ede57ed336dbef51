import subprocess
import sys
import textwrap

import pytest

import cntk as C


@pytest.fixture(autouse=True)
def fresh_start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    C.cntk_py.reset_random_seed(0)


@pytest.fixture
def script(tmp_path):
    """Runs a program in a process of its own, and returns what it prints."""

    def run(text, launcher=()):
        path = tmp_path / "program.py"
        path.write_text("import numpy as np\nimport cntk as C\n" + textwrap.dedent(text))
        done = subprocess.run([*launcher, sys.executable, path], capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
