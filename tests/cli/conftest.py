"""The tests of this folder run the built command, as a user does. DOPPIO names another build."""

import json
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from nets import write_model

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(os.environ.get("DOPPIO", ROOT / "build/release/bin/doppio")).resolve()


class Doppio:
    command = COMMAND
    known_warning = None  # Text of the lines that a successful command may print to stderr.

    def call(self, *words, **options):
        command = [self.command, *map(str, words)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60, **options)

    def __call__(self, *words):
        """What a successful command prints."""
        done = self.call(*words)
        lines = done.stderr.splitlines()
        others = [line for line in lines if not (self.known_warning and self.known_warning in line)]
        assert (done.returncode, others) == (0, [])
        return done.stdout

    def json(self, *words):
        return json.loads(self(*words, "--json"))

    def array(self, *words):
        """The one output of `doppio run`."""
        self("run", *words, "--save", "result.npy")
        return np.load("result.npy")

    def refusal(self, *words, **options):
        """The message of a command that must fail, and leave every file as it was."""

        def files():
            return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

        before = files()
        done = self.call(*words, **options)
        assert (done.returncode, done.stdout) == (1, "")
        assert files() == before
        return done.stderr

    def refusal_on_a_full_disk(self, *words):
        """The same, where no file may grow past 1000 bytes."""

        def limit_file_size():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        return self.refusal(*words, preexec_fn=limit_file_size)


@pytest.fixture
def doppio(tmp_path, monkeypatch):
    """Runs in a fresh folder that holds copy.pbtxt, a net that copies x to y."""
    monkeypatch.chdir(tmp_path)
    Path("copy.pbtxt").write_text('op { type: "Copy" input: "x" output: "y" }')
    return Doppio()


@pytest.fixture
def digits():
    return ROOT / "examples/digits"


@pytest.fixture
def model():
    """Writes the folder `model`: operators in text format, and weights of ones by their shapes."""

    def write(*operators, **weights):
        ones = {name: np.ones(shape) for name, shape in weights.items()}
        return write_model("model", [f"op {{ {fields} }}\n" for fields in operators], ones)

    return write
