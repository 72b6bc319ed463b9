"""Runs fresh cases through the command and through Caffe2."""

from __future__ import annotations

import dataclasses
import shlex
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from caffe2.proto.caffe2_pb2 import TensorProtos

from . import reference
from .case import Case, net
from .tensors import decode, difference, encode

MATCH = "match"
DIFFER = "DIFFER"
_SECONDS = 60
_EXAMPLES = 2


@dataclasses.dataclass
class Command:
    path: Path
    flags: Sequence[str]

    def run(self, case: Case, folder: Path) -> reference.Answer:
        """Leaves the case in `folder`, with a script that runs it again."""
        predict_net = net(case.operators, outputs=case.outputs)
        (folder / "net.pb").write_bytes(predict_net.SerializeToString())
        inputs = TensorProtos(protos=encode(case.inputs))
        (folder / "inputs.pb").write_bytes(inputs.SerializeToString())
        words = [str(self.path), "run", "net.pb", "--inputs", "inputs.pb", "--save", "outputs.pb"]
        if case.init:
            (folder / "init.pb").write_bytes(net(case.init).SerializeToString())
            words += ["--init", "init.pb"]
        words += self.flags
        (folder / "replay.sh").write_text(f'cd "$(dirname "$0")" && {shlex.join(words)} "$@"\n')
        try:
            done = subprocess.run(words, cwd=folder, capture_output=True, timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            return reference.Answer(failure="timed out")
        message = " ".join(done.stderr.decode(errors="replace").split())[:300]
        if done.returncode == 0:
            saved = TensorProtos.FromString((folder / "outputs.pb").read_bytes())
            return reference.Answer(decode(saved.protos))
        if done.returncode == 1 and message:
            return reference.Answer(refusal=message)
        return reference.Answer(failure=f"ended with status {done.returncode} {message}")


def _judge(case: Case, ours: reference.Answer, theirs: reference.Answer) -> tuple[str, str]:
    """A verdict, and the details if it needs a look."""
    if ours.failure:
        return DIFFER, f"Doppio {ours.failure}"
    if case.refused:
        if not ours.refusal:
            return DIFFER, "Doppio accepts an invalid case"
        return ("refused by both" if theirs.refusal else "refused by Doppio as intended"), ""
    if theirs.failure:
        return f"Caffe2 {theirs.failure}", ""
    if theirs.refusal:
        verdict = "refused by both unexpectedly" if ours.refusal else "refused by Caffe2 alone"
        return verdict, theirs.refusal
    if ours.refusal:
        return DIFFER, ours.refusal
    why = difference(ours.outputs, theirs.outputs, case.tolerance, case.slack)
    return (DIFFER, why) if why else (MATCH, "")


def _describe(case: Case, ours: reference.Answer, theirs: reference.Answer) -> str:
    parts = [f"{net(case.operators)}", f"init:\n{net(case.init)}"]
    for title, tensors in ("input", case.inputs), ("want", theirs.outputs), ("got", ours.outputs):
        parts += [f"{title} {name} {x.dtype}{x.shape}:\n{x}" for name, x in tensors.items()]
    return "\n".join(parts) + "\n"


def summary(verdicts: Counter[str]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())


def compare(command: Command, cases: Iterable[tuple[str, Case]], keep: Path) -> Counter[str]:
    """Counts the verdicts. Prints the first few that need a look, and keeps them under `keep`."""
    verdicts: Counter[str] = Counter()
    for name, case in cases:
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = command.run(case, Path(folder)), reference.run(case)
            verdict, details = _judge(case, ours, theirs)
            verdicts[verdict] += 1
            if details and verdicts[verdict] <= (_EXAMPLES if verdict == DIFFER else 1):
                print(f"  {name}: {verdict}: {details}")
                shutil.copytree(folder, keep / name, dirs_exist_ok=True)
                (keep / name / "case.txt").write_text(_describe(case, ours, theirs))
    return verdicts
