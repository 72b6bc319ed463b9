"""Records golden cases from the original Caffe2, or compares Doppio with it. See README.md."""

from __future__ import annotations

import argparse
import logging
import os
import sys
from collections import Counter
from pathlib import Path

HERE = Path(__file__).resolve().parent


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    record = commands.add_parser("record", help="write cases/FAMILY.pb")
    compare = commands.add_parser("compare", help="run fresh cases through Doppio and Caffe2")
    compare.add_argument("doppio", type=lambda word: Path(word).resolve(), help="the command")
    for command in record, compare:
        command.add_argument("families", nargs="*", metavar="FAMILY", help="default: all")
    compare.add_argument("--only", nargs="+", metavar="OPERATOR")
    compare.add_argument("--count", type=int, default=10, help="cases for each operator")
    compare.add_argument("--seed", type=int, default=1, help="the recorded cases have seed 0")
    compare.add_argument("--flags", default="", help="for `doppio run`, as in --flags=-O0")
    compare.add_argument(
        "--keep", type=Path, default=HERE.parents[1] / "build/golden", help="for failing cases"
    )
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    families = options.families or sorted(path.stem for path in HERE.glob("generators/[!_]*.py"))

    # Caffe2 reads these settings as it is imported. Threads would not survive a fork.
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    logging.disable(logging.WARNING)
    from harness import case, compare, record, reference

    reference.start()
    if options.command == "record":
        for family in families:
            record.record(family, HERE / "cases")
        return 0

    command = compare.Command(options.doppio, options.flags.split())
    total: Counter[str] = Counter()
    for family in families:
        for name, generators in case.load_family(family).items():
            if not options.only or name in options.only:
                cases = case.draw_cases(name, generators, options.seed, options.count)
                verdicts = compare.compare(command, cases, options.keep)
                print(f"{name}: {compare.summary(verdicts)}", flush=True)
                total += verdicts
    print(f"{sum(total.values())} cases: {compare.summary(total)}")
    if total[compare.DIFFER]:
        print(f"Examples are in {options.keep}: read case.txt, and run `sh replay.sh`.")
    return 1 if total[compare.DIFFER] or not total else 0


if __name__ == "__main__":
    sys.exit(main())
