"""What the command does about CUDA on a machine without it."""

import os
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="there is a GPU")


@pytest.fixture
def gpu_net(doppio):
    np.save("x.npy", np.float32([-3]))
    operators = (
        'op { type: "Abs" input: "x" output: "a" } op { type: "Sqr" input: "a" output: "y" }'
    )
    Path("gpu.pbtxt").write_text(f"device_option {{ device_type: 1 }} {operators}")
    return ["run", "gpu.pbtxt", "--input", "x=x.npy", "--save", "y.npy"]


def test_forcing_cuda_is_refused_with_the_reason(doppio, gpu_net):
    assert "cannot use cuda:1: no NVIDIA driver" in doppio.refusal(*gpu_net, "--device", "cuda:1")


def test_a_net_for_cuda_runs_on_the_cpu_and_says_so_once(doppio, gpu_net):
    warning, *steps = doppio.call(*gpu_net, "-O0", "--steps").stderr.splitlines()
    assert "asks for cuda:0, but runs on the CPU" in warning
    assert [step.split()[1:3] for step in steps] == [["cpu", "Abs"], ["cpu", "Sqr"]]
    assert np.load("y.npy") == [9]


def test_a_run_on_the_cpu_loads_nothing_of_cuda(doppio, gpu_net):
    done = doppio.call(*gpu_net, "--device", "cpu", env={**os.environ, "LD_DEBUG": "files"})
    assert "libc.so" in done.stderr
    assert "cuda" not in done.stderr.replace(str(done.args[0]), "")
