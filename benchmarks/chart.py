"""Turns race results, one JSON file per thread count, into a bar chart and a Markdown table.

A file holds {"threads": N, "models": {NAME: RESULT}}. A result has the `ratio` of the fastest
peer's time to Doppio's, or null, and `timings`: {RUNTIME: {"median_ms": MS}}.
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import math
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.sax.saxutils import escape

PEERS = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO", "caffe2": "Caffe2"}
MEAN = "geometric mean"

COLORS = ["#6f4e37", "#d9a066", "#4a7a96", "#9bb7c7"]
LABELS_WIDTH, PLOT_WIDTH, RIGHT_MARGIN, HEADER_HEIGHT, FOOTER_HEIGHT = 160, 520, 50, 56, 26
BAR_HEIGHT, GROUP_GAP = 11, 8


@dataclasses.dataclass
class Race:
    title: str
    ratios: dict[str, float]  # By model, and MEAN.
    milliseconds: dict[str, dict[str, float]]  # By model and runtime.

    @staticmethod
    def read(path: Path, models: Sequence[str] | None) -> Race:
        content = json.loads(path.read_text())
        results = {
            name: result
            for name, result in content["models"].items()
            if result["ratio"] and (not models or name in models)
        }
        ratios = {name: result["ratio"] for name, result in results.items()}
        return Race(
            f"{content['threads']} thread{'s' * (content['threads'] != 1)}",
            {**ratios, MEAN: statistics.geometric_mean(ratios.values())},
            {
                name: {who: timing["median_ms"] for who, timing in result["timings"].items()}
                for name, result in results.items()
            },
        )

    def cells(self, model: str) -> list[str]:
        ratio = f"{self.ratios[model]:.2f}x" if model in self.ratios else ""
        if not (times := self.milliseconds.get(model)):
            return ["", "", ratio]
        best, peer = min((time, who) for who, time in times.items() if who != "doppio")
        return [three_digits(times["doppio"]), f"{three_digits(best)} ({PEERS[peer]})", ratio]


def three_digits(number: float) -> str:
    return f"{number:.{max(0, 2 - math.floor(math.log10(number)))}f}"


def row_names(races: Sequence[Race]) -> list[str]:
    """The models, by their first ratio, best first; then the mean."""
    ranked = (
        name
        for race in races
        for name in sorted(race.milliseconds, key=race.ratios.__getitem__, reverse=True)
    )
    return [*dict.fromkeys(ranked), MEAN]


def table(races: Sequence[Race]) -> str:
    header = ["Model"]
    for race in races:
        header += [f"{race.title}: Doppio, ms", "Fastest peer, ms", "Ratio"]
    rows = [header, ["---", *["---:"] * (len(header) - 1)]]
    rows += [[name, *(c for race in races for c in race.cells(name))] for name in row_names(races)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def text(x: float, y: float, words: str, anchor: str = "start", weight: str = "normal") -> str:
    style = f'text-anchor="{anchor}" font-weight="{weight}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, color: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{color}"/>'


def chart(races: Sequence[Race]) -> Iterator[str]:
    names = row_names(races)
    group_height = len(races) * BAR_HEIGHT + GROUP_GAP
    bottom = HEADER_HEIGHT + len(names) * group_height
    width, height = LABELS_WIDTH + PLOT_WIDTH + RIGHT_MARGIN, bottom + FOOTER_HEIGHT
    longest = math.ceil(max(ratio for race in races for ratio in race.ratios.values()))
    unit = PLOT_WIDTH / longest

    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        ' font-family="sans-serif" font-size="11" fill="#222">'
    )
    yield box(0, 0, width, height, "white")
    yield text(
        LABELS_WIDTH, 20, "Doppio's speed as a multiple of the fastest peer's", weight="bold"
    )
    for tick in sorted({1, *range(0, longest + 1, math.ceil(longest / 10))}):
        x, top = LABELS_WIDTH + tick * unit, HEADER_HEIGHT - GROUP_GAP // 2
        yield box(x, top, 1, bottom - top, "#222" if tick == 1 else "#e4e4e4")
        yield text(x, bottom + 14, f"{tick}x", "middle")
    for row, name in enumerate(names):
        middle = HEADER_HEIGHT + row * group_height + len(races) * BAR_HEIGHT / 2
        yield text(LABELS_WIDTH - 8, middle + 4, name, "end", "bold" if name == MEAN else "normal")
    for index, race in enumerate(races):
        color, key = COLORS[index % len(COLORS)], LABELS_WIDTH + 90 * index
        yield box(key, 30, 10, 10, color)
        yield text(key + 15, 39, race.title)
        for name, ratio in race.ratios.items():
            y = HEADER_HEIGHT + names.index(name) * group_height + index * BAR_HEIGHT
            yield box(LABELS_WIDTH, y, ratio * unit, BAR_HEIGHT - 1, color)
            yield text(LABELS_WIDTH + ratio * unit + 4, y + BAR_HEIGHT - 2, f"{ratio:.2f}")
    yield "</svg>"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", metavar="JSON")
    parser.add_argument("--svg", type=Path, help="write the chart here")
    parser.add_argument("--models", nargs="+", help="default: all that have a ratio")
    options = parser.parse_args()
    races = [Race.read(path, options.models) for path in options.results]
    print(table(races))
    if options.svg:
        options.svg.write_text("\n".join(chart(races)) + "\n")


if __name__ == "__main__":
    main()
