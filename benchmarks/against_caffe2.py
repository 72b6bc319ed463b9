"""Times the same nets in the original Caffe2 and in a plain Doppio workspace, on one thread.

Needs a Python that has Caffe2. See docs/benchmarks.md.
"""

from __future__ import annotations

import argparse
import json
import logging
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Caffe2 reads these settings as it is imported.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
logging.disable(logging.WARNING)
sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/golden"))

from caffe2.proto.caffe2_pb2 import TensorProtos
from caffe2.python import workspace
from harness import net, reference, tensors
from operator_cases import named_cases


def write_cases(parent: Path) -> None:
    for name, case in named_cases():
        files = {
            "init_net.pb": net(case.init, name="init"),
            "predict_net.pb": net(case.operators, name="timed"),
            "inputs.pb": TensorProtos(protos=tensors.encode(case.inputs)),
        }
        (parent / name).mkdir(parents=True, exist_ok=True)
        for file, message in files.items():
            (parent / name / file).write_bytes(message.SerializeToString())


def load_in_caffe2(folder: Path) -> str:
    """Does what workspace_benchmark.cc does, and returns the net's name."""
    workspace.ResetWorkspace()
    inputs = tensors.decode(TensorProtos.FromString((folder / "inputs.pb").read_bytes()).protos)

    def feed() -> None:
        for name, array in inputs.items():
            workspace.FeedBlob(name, array)

    feed()
    workspace.C.run_net_once((folder / "init_net.pb").read_bytes())
    feed()
    before = set(workspace.C.nets())
    workspace.C.create_net((folder / "predict_net.pb").read_bytes(), False)
    (name,) = set(workspace.C.nets()) - before
    workspace.C.run_net(name, 2, False)
    return str(name)


def time_caffe2(name: str, seconds: float) -> float:
    """Seconds for one run, from a loop in C++ that lasts at least `seconds`."""
    runs = 1
    while True:
        start = time.perf_counter()
        workspace.C.run_net(name, runs, False)
        taken = time.perf_counter() - start
        if taken >= seconds:
            return taken / runs
        runs = math.ceil(runs * min(10, 1.4 * seconds / taken))


def time_doppio(program: Path, folder: Path, seconds: float) -> float:
    flags = [f"--benchmark_min_time={seconds}", "--benchmark_format=json"]
    printed = subprocess.run([program, *flags, folder], capture_output=True, check=True).stdout
    (result,) = json.loads(printed)["benchmarks"]
    if result.get("error_occurred"):
        raise RuntimeError(result["error_message"])
    return float(result["real_time"]) / 1e9


def compare(program: Path, folders: list[Path], seconds: float, rounds: int) -> bool:
    print(f"{'ratio':>7} {'Caffe2 us':>11} {'Doppio us':>11}")
    ratios = {}
    for folder in folders:
        try:
            name = load_in_caffe2(folder)
            turns = [
                (time_caffe2(name, seconds), time_doppio(program, folder, seconds))
                for _ in range(rounds)
            ]
        except Exception as error:  # Caffe2's C++ exceptions arrive as several Python types.
            print(f"{folder.name} failed: {' '.join(str(error).split())[:300]}", flush=True)
            continue
        theirs, ours = map(min, zip(*turns))
        ratios[folder.name] = ratio = theirs / ours
        print(f"{ratio:7.2f} {1e6 * theirs:11.3f} {1e6 * ours:11.3f} {folder.name}", flush=True)
    slower = sorted((ratio, name) for name, ratio in ratios.items() if ratio < 1)
    if ratios:
        print(
            f"{len(ratios)} nets, geometric mean {statistics.geometric_mean(ratios.values()):.2f}"
        )
    print(f"{len(slower)} slower:", ", ".join(f"{name} {ratio:.2f}" for ratio, name in slower))
    return len(ratios) == len(folders)


def main() -> int:
    def absolute(word: str) -> Path:
        return Path(word).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    write = commands.add_parser("write", help="make a folder for each operator case")
    write.add_argument("parent", type=Path)
    timing = commands.add_parser("compare", help="print Caffe2's time over Doppio's")
    timing.add_argument("program", type=absolute, help="workspace_benchmark")
    timing.add_argument("folders", type=absolute, nargs="+", metavar="FOLDER")
    timing.add_argument("--seconds", type=float, default=0.02, help="for each side in each round")
    timing.add_argument("--rounds", type=int, default=3, help="of which each side keeps its best")
    options = parser.parse_args()

    reference.start()
    if options.command == "write":
        write_cases(options.parent)
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # For the nets that save files.
        return (
            0 if compare(options.program, options.folders, options.seconds, options.rounds) else 1
        )


if __name__ == "__main__":
    sys.exit(main())
