"""One use of the check: its settings, its deadline, and how it runs programs."""

from __future__ import annotations

import argparse
import dataclasses
import os
import signal
import subprocess
import time
from pathlib import Path
from typing import Literal, NamedTuple

from .bundle import Bundle


class Verdict(NamedTuple):
    name: str
    state: Literal["ok", "FAILED", "skipped"]
    detail: str


class Outcome(NamedTuple):
    succeeded: bool
    text: str

    def verdict(self, name: str) -> Verdict:
        lines = self.text.strip().splitlines() or [""]
        if self.succeeded:
            return Verdict(name, "ok", lines[-1])
        return Verdict(name, "FAILED", "".join(f"\n    {line}" for line in lines[-60:]))


@dataclasses.dataclass(frozen=True)
class Trial:
    bundle: Bundle
    device: str
    precision: str
    small: bool
    scratch: Path
    deadline: float

    @classmethod
    def start(cls, bundle: Bundle, options: argparse.Namespace, scratch: Path) -> Trial:
        deadline = time.monotonic() + options.seconds
        return cls(bundle, options.device, options.precision, options.small, scratch, deadline)

    @property
    def on_gpu(self) -> bool:
        return self.device != "cpu"

    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0)

    def ending_earlier(self, seconds: float) -> Trial:
        return dataclasses.replace(self, deadline=self.deadline - seconds)

    def run(self, *words: object) -> Outcome:
        """Runs a program, which with all its children is ended at the deadline."""
        process = subprocess.Popen(
            [str(word) for word in words],
            cwd=self.scratch,
            env=self.bundle.environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        try:
            text = process.communicate(timeout=self.seconds_left())[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return Outcome(False, process.communicate()[0] + "\nOut of time.")
        if process.returncode != 0:
            return Outcome(False, f"{text}\nExit status {process.returncode}.")
        return Outcome(True, text)

    def doppio(self, *words: object) -> Outcome:
        return self.run(self.bundle.command, *words)
