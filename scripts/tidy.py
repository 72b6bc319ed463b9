"""Runs clang-tidy on each folder of the library and the command, or on the folders named.

Most of its time goes to library headers, so a folder's sources are read as one translation unit.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/release"
EXTRA_FLAGS = [
    "-DHWY_COMPILE_ONLY_STATIC",  # Or else Highway reads each kernel once for each instruction set.
    "-Wno-unknown-warning-option",
    "-Wno-deprecated-declarations",  # GCC 12's library uses what it has deprecated.
]


def compile_flags() -> dict[Path, list[str]]:
    """The flags of each source file that affect its meaning or its warnings."""
    flags = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        kept = [word for word in words[1 : words.index("-o")] if not word.startswith("-f")]
        flags[Path(entry["file"]).resolve()] = kept
    return flags


def tidy(folder: Path, flags: dict[Path, list[str]]) -> bool:
    sources = sorted(folder.glob("*.cc"))
    unit = BUILD / "tidy" / f"{'_'.join(folder.relative_to(ROOT).parts)}.cc"
    unit.parent.mkdir(exist_ok=True)
    unit.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in sources))
    definitions = {word for source in sources for word in flags[source] if word.startswith("-D")}
    command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(unit)]
    command += [f"--header-filter=^{re.escape(str(ROOT))}/doppio/"]
    command += ["--", *flags[sources[0]], *definitions, *EXTRA_FLAGS]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=lambda word: Path(word).resolve())
    flags = compile_flags()
    built = flags.keys() & ROOT.glob("doppio/**/*.cc")  # A build may leave CUDA out.
    folders = parser.parse_args().folders or sorted({source.parent for source in built})
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(lambda folder: tidy(folder, flags), folders))
    print(f"clang-tidy: {clean} of {len(folders)} folders are clean")
    return 0 if clean == len(folders) else 1


if __name__ == "__main__":
    sys.exit(main())
