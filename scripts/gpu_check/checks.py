"""Whether the answers are right."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Callable

from .trial import Outcome, Trial, Verdict


def device_works(trial: Trial) -> Verdict:
    net = trial.scratch / "fill.pbtxt"
    net.write_text('op { type: "ConstantFill" output: "y" arg { name: "shape" ints: 100 } }')
    return trial.doppio("run", net, "-O0", "--device", trial.device).verdict("the device")


def _gtest(trial: Trial, name: str, program: str, pattern: str, *wrapper: str) -> Verdict:
    flags = ["--gtest_brief=1", f"--gtest_filter={pattern}"]
    outcome = trial.run(*wrapper, trial.bundle.root / "bin" / program, *flags)
    if outcome.succeeded and ("[  SKIPPED ]" in outcome.text or "] 0 tests" in outcome.text):
        return outcome.verdict(name)._replace(state="skipped")
    return outcome.verdict(name)


def context(trial: Trial) -> Verdict:
    return _gtest(trial, "the context", "cuda_test", "*")


def kernels(trial: Trial) -> Verdict:
    pattern = "Gpu/*" if trial.on_gpu else "Emulated/*"
    return _gtest(trial, "kernels against the CPU's", "cuda_kernels_test", pattern)


def recorded_cases(trial: Trial) -> Verdict:
    pattern = "Cuda*" if trial.on_gpu else "activation.*"
    return _gtest(trial, "recorded cases", "golden_test", pattern)


def _sanitizer(tool: str, program: str, pattern: str) -> Callable[[Trial], Verdict]:
    def run(trial: Trial) -> Verdict:
        name = f"compute-sanitizer {tool} on {program}"
        path = shutil.which("compute-sanitizer")
        if not trial.on_gpu or path is None:
            return Verdict(name, "skipped", "it needs a GPU, and compute-sanitizer on the PATH")
        # Calls fail on purpose, as when a test runs out of memory.
        flags = ["--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]
        return _gtest(trial, name, program, pattern, path, *flags)

    return run


def _corpus_tool(trial: Trial, tool: str, *words: object) -> Outcome:
    return trial.run(sys.executable, trial.bundle.root / "corpus/tools" / tool, *words)


def _conform(trial: Trial, *words: object) -> Outcome:
    flags = ["--device", trial.device]
    return _corpus_tool(trial, "conform.py", trial.bundle.command, *words, "--", *flags)


def corpus_cases(trial: Trial) -> Verdict:
    name, cases = "the corpus's cases", trial.bundle.root / "corpus/conformance/ops"
    if not cases.exists():
        return Verdict(name, "skipped", "no --corpus was packed")
    # Each case starts a process, so those of operators that stay on the CPU are left out.
    listing = trial.doppio("ops", "--json")
    if not listing.succeeded:
        return listing.verdict(name)
    operators = json.loads(listing.text)
    files = [cases / f"{op['name']}.cases.gz" for op in operators if "cuda" in op["devices"]]
    files = [file for file in files if file.exists()]
    return _conform(trial, *files[: 3 if trial.small else None]).verdict(name)


def corpus_models(trial: Trial) -> Verdict:
    name, models = "the corpus's models", trial.bundle.root / "corpus/models"
    if not models.exists():
        return Verdict(name, "skipped", "no --corpus was packed")
    built = _corpus_tool(trial, "zoo.py", "zoo", *(["tiny_mlp"] if trial.small else []))
    if not built.succeeded:
        return built.verdict(name)
    return _conform(trial, "zoo", *([] if trial.small else [models])).verdict(name)


ALL = [
    context,
    kernels,
    recorded_cases,
    corpus_cases,
    corpus_models,
    _sanitizer("memcheck", "cuda_test", "*"),
    _sanitizer("memcheck", "cuda_kernels_test", "Gpu/*"),
    _sanitizer("racecheck", "cuda_kernels_test", "Gpu/*"),
    _sanitizer("memcheck", "golden_test", "Cuda*"),
]
