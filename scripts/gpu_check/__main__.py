"""Checks the CUDA back end on a GPU and races it against PyTorch, in under 10 minutes, offline.

On the machine that builds:  scripts/gpu-check --pack FOLDER [--corpus FOLDER]
On the one with the GPU:     tar xf FOLDER.tar.gz && FOLDER/gpu-check
To rehearse without one:     FOLDER/gpu-check --device cpu --small
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import checks
from .bundle import Bundle, pack
from .race import Race
from .trial import Trial, Verdict

HERE = Path(__file__).resolve().parents[1]
RACE_SECONDS = 110  # Kept for the timing, which must have the machine to itself.


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "gpu-check", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--pack", type=Path, metavar="FOLDER", help="build, and gather all that the check needs")
    add("--preset", default="all-gpus", help="the CMake preset to pack (default: %(default)s)")
    add("--corpus", type=Path, metavar="FOLDER", help="also pack this: see scripts/test-corpus")
    add("--device", default="cuda", help="cuda[:N] or cpu (default: %(default)s)")
    add("--precision", default="fp32", choices=["fp32", "tf32", "fp16"], help="of the race")
    add("--small", action="store_true", help="tiny nets and few cases, for a rehearsal")
    add("--seconds", type=float, default=570, help="limit for it all (default: %(default)s)")
    return parser.parse_args()


def check(trial: Trial) -> list[Verdict]:
    if (refusal := checks.device_works(trial)).state != "ok":
        return [refusal]
    with Race(trial) as race, ThreadPoolExecutor(1 if trial.small else len(checks.ALL)) as pool:
        early = trial.ending_earlier(RACE_SECONDS)  # PyTorch compiles meanwhile.
        return [*pool.map(lambda run: run(early), checks.ALL), *race.run(RACE_SECONDS)]


def main() -> int:
    options = parse_options()
    if options.pack:
        return pack(HERE.parent, options.preset, options.corpus, options.pack)
    bundle = Bundle(HERE)
    if not bundle.command.exists():
        sys.exit("gpu-check runs from the folder that --pack makes. See --help.")
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial.start(bundle, options, Path(scratch))
        verdicts = check(trial)
    for verdict in verdicts:
        print(f"{verdict.state:8}{verdict.name}: {verdict.detail}")
    # Only a rehearsal has an excuse for leaving something out.
    allowed = {"ok"} if trial.on_gpu else {"ok", "skipped"}
    return 0 if all(verdict.state in allowed for verdict in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
