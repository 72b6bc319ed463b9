"""Doppio against PyTorch, eager and compiled with CUDA graphs, on the same weights and inputs."""

from __future__ import annotations

import json
import os
import select
import statistics
import subprocess
import sys
from typing import Any

from .trial import Outcome, Trial, Verdict

NETS = ["resnet50", "mobilenet_v2", "bert", "dlrm"]
BATCHES = [1, 32]
TARGET = 2  # By geometric mean, over the faster mode.
TOLERANCES = {"fp32": 1e-3, "tf32": 2e-2, "fp16": 5e-2}  # Of an element, over the typical one.


class _HeatError(Exception):
    pass


def _text_of(outcome: Outcome) -> str:
    if not outcome.succeeded:
        raise _HeatError(outcome.text)
    return outcome.text


class _Heat:
    """One net at one batch size."""

    def __init__(self, trial: Trial, net: str, batch: int) -> None:
        self.name = f"{net} at batch {batch}"
        self._trial = trial
        self._folder = trial.scratch / f"{net}_{batch}"
        self._folder.mkdir()
        self._log = self._folder.with_suffix(".log")
        self._ready = False
        words = [net, batch, trial.device, trial.precision, trial.small, self._folder]
        with self._log.open("w") as log:
            self._rival = subprocess.Popen(
                [sys.executable, "-m", f"{__package__}.rival", *map(str, words)],
                env={**os.environ, "TORCHINDUCTOR_COMPILE_THREADS": "2"},  # They all run at once.
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def await_rival(self, seconds: float) -> None:
        output = self._rival.stdout
        if output and select.select([output], [], [], seconds)[0]:
            self._ready = output.readline() == "ready\n"
        if not self._ready:
            self.stop()

    def stop(self) -> None:
        self._rival.kill()
        self._rival.wait()

    def run(self) -> tuple[Verdict, float | None]:
        """Also how many times faster Doppio is."""
        seconds = 0.05 if self._trial.small else 1
        try:
            self._save_our_answer()
            theirs = self._ask_rival(seconds)
            error = theirs.pop("error")
            if not error <= TOLERANCES[self._trial.precision]:
                raise _HeatError(f"The answers differ by {error:.2g} of a typical element.")
            report = _text_of(self._doppio("bench", "--seconds", seconds, "--json"))
        except (_HeatError, subprocess.TimeoutExpired) as failure:
            return Outcome(False, str(failure)).verdict(self.name), None
        ours = json.loads(report)["median_ms"]
        speedup = min(theirs.values()) / ours
        times = ", ".join(f"{mode} {ms:.3g} ms" for mode, ms in {"doppio": ours, **theirs}.items())
        detail = f"{speedup:.2f}x ({times}; they differ by {error:.1g})"
        return Verdict(self.name, "ok" if "compiled" in theirs else "skipped", detail), speedup

    def _rival_failure(self) -> _HeatError:
        return _HeatError(f"{self._log.read_text()}\nPyTorch failed, or was out of time.")

    def _ask_rival(self, seconds: float) -> Any:
        text = self._rival.communicate(f"{seconds}\n", self._trial.seconds_left())[0]
        if self._rival.returncode != 0:
            raise self._rival_failure()
        return json.loads(text.splitlines()[-1])

    def _doppio(self, command: str, *words: object) -> Outcome:
        trial = self._trial
        inputs = [f"--input={file.stem}={file}" for file in self._folder.glob("x*.npy")]
        flags = ["--device", trial.device, "--precision", trial.precision]
        return trial.doppio(command, self._folder, *inputs, *flags, *words)

    def _save_our_answer(self) -> None:
        if not self._ready:
            raise self._rival_failure()
        steps = _text_of(self._doppio("run", "--steps", "--save", self._folder / "doppio.npy"))
        if self._trial.on_gpu and " cpu " in steps:
            raise _HeatError("\n".join(line for line in steps.splitlines() if " cpu " in line))


class Race:
    """PyTorch starts to compile at once. `run` does the timing, one process at a time."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        batches = [2] if trial.small else BATCHES
        self._heats = [_Heat(trial, net, batch) for net in NETS for batch in batches]

    def __enter__(self) -> Race:
        return self

    def __exit__(self, *_: object) -> None:
        for heat in self._heats:
            heat.stop()

    def run(self, timing_seconds: float) -> list[Verdict]:
        for heat in self._heats:
            heat.await_rival(self._trial.ending_earlier(timing_seconds).seconds_left())
        results = [heat.run() for heat in self._heats]
        verdicts = [verdict for verdict, _ in results]
        speedups = [speedup for _, speedup in results if speedup]
        if len(speedups) == len(results):
            mean, least = statistics.geometric_mean(speedups), min(speedups)
            state = "met" if mean >= TARGET and least >= 1 else "NOT met"
            detail = f"{mean:.2f}x by geometric mean, at least {least:.2f}x"
            target = f"the target of {TARGET}x and behind on none is {state}"
            verdicts.append(Verdict("the race", "ok", f"{detail}; {target}"))
        return verdicts
