"""Chooses a few small, varied cases of each operator, and stores them with Caffe2's answers."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from pathlib import Path

from . import reference
from .case import Case, Generator, Net, Operator, draw_cases, load_family, net
from .tensors import encode

_DRAWS = 40
_MOST_CASES = 6
_BYTES_PER_OPERATOR = 3600


def _stored(name: str, operator: str, case: Case, answer: reference.Answer) -> Operator:
    entry = Operator(name=name, type=operator)
    entry.arg.add(name="net", n=net(case.operators, outputs=case.outputs))
    entry.arg.add(name="inputs", tensors=encode(case.inputs))
    if case.init:
        entry.arg.add(name="init", n=net(case.init))
    if case.refused:
        entry.arg.add(name="refused", i=1)
        return entry
    entry.arg.add(name="outputs", tensors=encode(answer.outputs))
    entry.arg.add(name="tolerance", f=case.tolerance)
    if case.slack:
        entry.arg.add(name="slack", f=case.slack)
    return entry


def _features(case: Case) -> set[Hashable]:
    """What tells one case from another, other than sizes and values."""
    found: set[Hashable] = set()
    for index, array in enumerate(case.inputs.values()):
        found |= {(index, array.dtype.name), ("rank", array.ndim), ("empty", array.size == 0)}
    for operator in case.operators:
        found.add((operator.type, operator.engine, len(operator.input), len(operator.output)))
        found |= {(arg.name, arg.s[:8], max(-1, min(arg.i, 2))) for arg in operator.arg}
    return found


def _substance(case: Case) -> int:
    """Prefers cases with enough elements to tell a right answer from a wrong one."""
    sizes = [array.size for array in case.inputs.values()]
    return 0 if 0 in sizes else min(max(sizes, default=0), 8)


def _choose(operator: str, generators: Sequence[Generator]) -> list[Operator]:
    drawn = dict(draw_cases(operator, generators, seed=0, count=_DRAWS))
    valid = {name: case for name, case in drawn.items() if not case.refused}
    size = {
        name: _stored(name, operator, case, reference.Answer()).ByteSize()
        for name, case in valid.items()
    }
    features = {name: _features(case) for name, case in valid.items()}
    chosen: list[Operator] = []
    seen: set[Hashable] = set()
    room = _BYTES_PER_OPERATOR

    def merit(name: str) -> tuple[bool, int, int]:
        fits = 2 * size[name] <= room  # The outputs are often as large again.
        worth = 2 * len(features[name] - seen) + _substance(valid[name]) * (1 if chosen else 9)
        return fits, worth if fits else min(_substance(valid[name]), 1), -size[name]

    while valid and len(chosen) < _MOST_CASES:
        name = max(valid, key=merit)
        case = valid.pop(name)
        if chosen and size[name] > room:
            continue
        answer = reference.run(case)
        entry = _stored(name, operator, case, answer)
        if answer.outputs and (not chosen or entry.ByteSize() <= room):
            chosen.append(entry)
            seen |= features[name]
            room -= entry.ByteSize()
    if not chosen:
        print(f"{operator}: Caffe2 answers none of its cases")

    refusals = [(name, case) for name, case in drawn.items() if case.refused]
    refusals.sort(key=lambda named: sum(array.size for array in named[1].inputs.values()))
    for name, case in refusals:
        if (answer := reference.run(case)).refusal:
            return [*chosen, _stored(name, operator, case, answer)]
    return chosen


def record(family: str, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    operators = load_family(family)
    entries = [entry for name in sorted(operators) for entry in _choose(name, operators[name])]
    written = (folder / f"{family}.pb").write_bytes(Net(op=entries).SerializeToString())
    print(f"{family}: {len(entries)} cases of {len(operators)} operators, {written} bytes")
